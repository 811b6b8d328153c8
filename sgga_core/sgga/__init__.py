"""The thesis's method, SGGA, and its relatives: block ICM, STGA and guided SGGA."""
