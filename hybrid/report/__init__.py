"""Error rates, their uncertainty, and the table that shows them."""
