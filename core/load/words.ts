/** Three letters each, and one token after a space in any tokenizer that knows English words at all. */
export const SURE_WORDS: readonly string[] = `the and for you not are but can all one was has out new our now
may use its any who how two see get way day man old big end top`.split(/\s/);

/** One token each, after a space, to the tokenizers of GPT-2, SmolLM2, BERT, T5 and XLM-R. Each server is asked anew. */
export const WORDS: readonly string[] = `
the and for that you with are can from was not this have your their they all will which more other has man about but
out one were also part them who into these its some how self when his our may time under there than over know people
like year such been use help new what would need through work any import had off most develop many add used only
first child system get between two learn where could health should her well every high world even form water just
make years set data call see then result those way each because effect while process during found count long after
return read using lead fact test life very being own she find right person back both follow does grow much main
before level study great end food start good might school within class often around made said show same too power
design again small allow care less example down take day support human treat now state called point number build
play though body did must plan him common want three cell pass let social method known real without public still
change better hand another report place present project sit list product feel light become energy open mean few keep
others best include direct various name history create top perform home proper stand move among mark look things
type large think air against law group means control here provide several women area family due object old current
try program early focus access last turn risk success making print low say impact key certain period run land case
since local head post along value order occur come discuss text across why cost times areas cause toward problem
systems view major course model else prevent invest press hard line tool special species future natural plant
complex role until second country men young works always suggest exist levels put step today given strong little
results range age ways book next far percent flow four similar short working past space amount free concept heart
later author says needs words give paper kind mind improve having skills field begin parent expect changes appear
issues story upon concern require whether types ask enough likely record usually days address makes away further
protect ever going left path account employ higher growth big century collect full super connect fund sure science
never side brain however term unique ground groups above event least contain subject sound near modern affect
studies really rather became effects reason quality nature loss pattern cases detail size hold someone lower general
factors million comes explore meet already student global word simple regard city living single members wind source
towards respect either once seen thought deep job pay house done team file cut helps created fail aspect engine
online live fall methods medical lot market needed action animals idea sent quick reduce target break society`
  .trim()
  .split(/\s/);
