// Preloaded into a server that would listen on every interface. It prints the port, and ends with the test.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) {
  this.once("listening", () => console.log(String(this.address().port)));
  return listen.call(this, Number(port), "127.0.0.1", ready);
};
process.stdin.on("end", () => process.exit()).resume();
