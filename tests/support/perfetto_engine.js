// usage: node perfetto_engine.js FOLDER < REQUESTS > REPLIES
// Pipes a TraceProcessorRpcStream through the trace processor of the Perfetto UI in FOLDER.
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const folder = process.argv[2];

// Node 22 has enough of memory64 for the engine to choose its 64-bit build, but not to run it.
if (parseInt(process.versions.node) < 24) {
  require('v8').setFlagsFromString('--no-experimental-wasm-memory64');
}

// The bundle is written for a Web Worker, which loads its WebAssembly by a synchronous request.
class FileRequest {
  open(method, url) {
    this.name = path.basename(url);
  }
  send() {
    this.response = fs.readFileSync(path.join(folder, this.name));
  }
}
const worker = {
  console: new console.Console(process.stderr),
  location: {href: 'file:///'},
  WorkerGlobalScope: class {},
  XMLHttpRequest: FileRequest,
  importScripts: () => {},
  crypto: require('crypto').webcrypto,
  performance, setTimeout, TextDecoder, TextEncoder, URL, Uint8Array,
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);

// The engine finishes starting in a promise, which has run by the time that input arrives.
const port = {postMessage: (reply) => process.stdout.write(reply)};
worker.onmessage({data: port});
process.stdin.on('data', (data) => port.onmessage({data}));
