"""Who said each word: phrases, their voice embeddings, the voices among them, and turns."""
