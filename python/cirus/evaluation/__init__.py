"""Compare samplers by cross-validation: `runner` scores them, `comparison` draws conclusions, `report` shows them."""
