"""Print results as Markdown."""


def print_table(title, rows, digits=2):
    rows = list(rows)
    headers = list(dict.fromkeys(header for row in rows for header in row))

    def cell(value):
        if isinstance(value, float):
            return f"{value:,.{digits}f}"
        return "" if value is None else str(value)

    lines = [headers, ["---"] * len(headers)]
    lines += [[cell(row.get(header)) for header in headers] for row in rows]
    print(f"\n### {title}\n")
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)
