"""Error rates, their uncertainty, and the table and the page that show them."""
