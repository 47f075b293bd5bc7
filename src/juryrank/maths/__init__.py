"""The mathematics. It sees arrays only: no files, tables or names."""
