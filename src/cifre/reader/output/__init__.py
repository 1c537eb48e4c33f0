"""From pages to text, JSON Lines, spreadsheets and overlays."""
