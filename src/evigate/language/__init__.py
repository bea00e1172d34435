"""Pure helpers for English and Chinese text. They match forms; meaning is for a judge."""
