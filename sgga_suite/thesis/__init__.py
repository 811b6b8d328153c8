"""What only the thesis notebooks need: instances, budgets, the thesis's numbers, its claims, records."""
