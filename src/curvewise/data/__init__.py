"""Files and array-likes in; clean, sorted measurements and their axes out."""
