"""Between tables and the mathematics: names become codes, and arrays become tables again."""
