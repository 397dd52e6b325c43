"""Results to HTML, Markdown, CSV and figures. Computes no statistics."""
