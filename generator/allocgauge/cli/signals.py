from allocgauge.plugins import installed_packs


def signals() -> None:
    """List the signals, with their units and dimensions."""

    rows = [
        (signal.id, signal.unit.value, f"{signal.title} (by {', '.join(sorted(signal.formula.dims))})")
        for pack in installed_packs()
        for signal in pack.signals
    ]
    id_width, unit_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for signal_id, unit, text in rows:
        print(f"{signal_id:{id_width}}  {unit:{unit_width}}  {text}")
