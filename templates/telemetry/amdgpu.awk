{ spool($1, substr($0, length($1) + 2)) }
