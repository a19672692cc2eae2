// Starts `rwc --lsp` for rule files, in VS Code.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("rw").get("rwcPath"), args: ["--lsp"] };
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "rw" }));
  client = new LanguageClient("rw", "rwc", server, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
