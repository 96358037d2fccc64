// Runs a command and adopts whatever it leaves behind, so that detached processes are counted too.
// On descriptor 3 it reports "exit STATUS" when the command ends, and "cpu SECONDS" when its last descendant has.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
  if (count < 2) return fputs("usage: meter COMMAND...\n", stderr), 2;
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  fcntl(3, F_SETFD, FD_CLOEXEC);

  pid_t command = fork();
  if (command == 0) execvp(arguments[1], arguments + 1), perror(arguments[1]), _exit(127);
  // After an interruption, the processes to stop are found through this one.
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, SIG_IGN);
  int status;
  for (pid_t ended; (ended = wait(&status)) > 0;) {
    if (ended == command) dprintf(3, "exit %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  struct rusage used;
  getrusage(RUSAGE_CHILDREN, &used);
  double micros = used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  dprintf(3, "cpu %f\n", used.ru_utime.tv_sec + used.ru_stime.tv_sec + micros / 1e6);
}
