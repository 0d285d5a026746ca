"""A module per framework. Each has `backends()`, its contenders in the order to time them."""
