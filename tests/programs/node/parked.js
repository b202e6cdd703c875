// parked.js TIER: the main thread and a worker each print Error().stack as a line of JSON, and
// sleep on the very same line. TIER is "cold", "maglev" or "turbofan". With DEOPTIMISE set, the
// optimised code is given up first. Some text is not ASCII: ж.
const fs = require('fs');
const { Worker, isMainThread, workerData } = require('worker_threads');

const tier = isMainThread ? process.argv[2] : workerData;
const gate = new Int32Array(new SharedArrayBuffer(4));
const native = (call, target) => new Function('target', `return %${call}(target)`)(target);
let armed = false;

Error.stackTraceLimit = Infinity;

function report(stack) {
  const optimised = tier !== 'cold' && !!(native('GetOptimizationStatus', outer) & (16 | 32));
  if (process.env.DEOPTIMISE) native('DeoptimizeFunction', outer);
  fs.writeSync(1, JSON.stringify({ stack, optimised }) + '\n');
}

function block() {
  if (armed) report(new Error().stack), Atomics.wait(gate, 0, 0);
  return 1;
}

function größe(n) {
  const padding = n * 1000003 + 70000;
  return block() +
    padding;
}

class Ledger {
  constructor(n) {
    this.total = this.pay(n);
  }

  pay(n) {
    let sum = 0;
    const add = (amount) => {
      sum += größe(amount);
    };
    add(n);
    return sum;
  }
}

const shop = {};
shop.order = function (n) {
  return new Ledger(n).total + 1;
};

function descend(n) {
  return n ? descend(n - 1) + 1 : shop.order(n) + 2;
}

function outer(list) {
  let total = 0;
  list.forEach((n) => {
    total += descend(n);
  });
  return total + 1;
}

async function main() {
  await null;
  if (tier !== 'cold') {
    native('NeverOptimizeFunction', block);
    for (const target of [outer, descend, shop.order, Ledger, Ledger.prototype.pay, größe]) {
      native('PrepareFunctionForOptimization', target);
    }
    for (let i = 0; i < 200; i++) outer([2]);
    native(tier === 'maglev' ? 'OptimizeMaglevOnNextCall' : 'OptimizeFunctionOnNextCall', outer);
    outer([2]);
  }
  armed = true;
  outer([2]);
}

function startWorker() {
  return new Worker(__filename, { workerData: tier }); // the site
}

if (isMainThread) startWorker().on('online', main);
else setImmediate(main);
