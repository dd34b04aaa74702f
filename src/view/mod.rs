//! Charts, as SVG.
