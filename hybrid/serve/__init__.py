"""`hybrid serve`: live calls over Vosk's WebSocket protocol, uploads, and a page to try both."""
