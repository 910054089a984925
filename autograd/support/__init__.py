"""What the engine stands on. Nothing here knows of nodes, rules or gradients."""
