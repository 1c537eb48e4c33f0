"""From marks and rules to tables, cells, lines and numbers."""
