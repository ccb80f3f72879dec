"""One reader a syntax, behind `documents`. Each gives plain JSON values, and where in the text they stand."""
