"""Second opinions from Gemini: their settings, their pace and their log."""
