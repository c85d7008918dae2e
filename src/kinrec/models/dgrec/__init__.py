"""DGRec: what comes next in this visit, given what friends are doing."""
