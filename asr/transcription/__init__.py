"""From audio to timed text: the recognizer, its windows and its writers."""
