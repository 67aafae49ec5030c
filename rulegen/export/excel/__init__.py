"""A workbook whose live formulas score the rows that are pasted into it."""
