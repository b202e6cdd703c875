// An HTTP server that prints its port. With an argument it also keeps itself busy.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function keepBusy() {
  fibonacci(25);
  setImmediate(keepBusy);
}

const server = require('http').createServer((request, response) => {
  response.end(JSON.stringify({ url: request.url, value: fibonacci(15) }));
});
server.listen(process.env.PORT || 0, '127.0.0.1', () => console.log(server.address().port));
if (process.argv.length > 2) keepBusy();
