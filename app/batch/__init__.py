"""`meshgate batch`: one turn for each row of a table."""
