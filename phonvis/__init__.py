"""Learn language from unsegmented phones paired with images."""
