// busy.js split: spends 70% of its time under most() and 30% under rest().
// busy.js varied: calls, allocates, throws and matches, in a few known chains of calls.
// busy.js recurse: makes small calls for ever, and says when V8 has had time to compile them.
// busy.js stall: a server one of whose handlers never returns.
function churn(rounds) {
  let value = 1;
  for (let i = 0; i < rounds; i++) value = (value * 31 + i) % 1000003;
  return value;
}

function most(rounds) {
  return churn(7 * rounds) + 1;
}

function rest(rounds) {
  return churn(3 * rounds) + 1;
}

function split() {
  for (let i = 0; i < 20; i++) {
    const rounds = 5000 + Math.floor(Math.random() * 5000);
    most(rounds);
    rest(rounds);
  }
  setImmediate(split);
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2, 'one too many');
}

function compare(a, b) {
  return a.key - b.key;
}

function item(_, i) {
  return { key: (i * 7919) % 101, ['name' + (i % 9)]: 'item ' + i };
}

function allocate(count) {
  return JSON.parse(JSON.stringify(Array.from({ length: count }, item).sort(compare)));
}

function match(text) {
  return text.replace(/(\w+)@(\w+)/g, '$2').length;
}

function fail(n) {
  if (n % 8 === 0) throw new RangeError('refused');
}

function attempt(n) {
  try {
    fail(n);
  } catch {}
}

function varied() {
  for (let i = 0; i < 50; i++) {
    fibonacci(10);
    allocate(8);
    match('ann@example and bob@example');
    attempt(i);
  }
  setImmediate(varied);
}

function recurse() {
  for (let i = 0; ; i++) {
    fibonacci(4);
    if (i === 100000) require('fs').writeSync(1, 'warm\n');
  }
}

function checkout() {
  for (let total = 1; total; ) total = (total * 31) % 1000003; // the stall
}

function stall() {
  const server = require('http').createServer(checkout).listen(0, '127.0.0.1', () => {
    console.log(server.address().port);
  });
}

if (process.argv[2] !== 'stall') console.log('ready');
setImmediate({ split, varied, recurse, stall }[process.argv[2]]);
