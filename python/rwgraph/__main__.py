from ._commands import rwgraph

rwgraph()
