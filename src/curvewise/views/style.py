"""What the pictures share. The colours are Okabe and Ito's, which suit the colour-blind."""

BLUE, RED, DARK = "#0072b2", "#d55e00", "#333333"
COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RED)
MANY = 2000  # points
