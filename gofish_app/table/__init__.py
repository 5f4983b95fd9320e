"""What the browser and the terminal share: a seat at the table, its coach, and replays."""
