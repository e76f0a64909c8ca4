"""What recursive least squares keeps for each column, as rows of one array."""

from rillfit.arrays import Floats, inlined

# ACTIVE is 0 where a lasso dropped the column, and METRIC weighs it in the norm. Under forgetting,
# PEAK is the most that samples have told of it, on average over a spell, and LEAD is how far its
# weight is from the all-history one, averaged over time.
ACTIVE, METRIC, PENALTY, PEAK, LEAD, TRAITS = range(6)


@inlined
def copy_row(row: Floats, out: Floats, traits: Floats, masked: bool) -> None:
    """Copy [x y], with only the active columns if `masked`."""
    for column in range(len(row) - 1):
        out[column] = row[column] * traits[ACTIVE, column] if masked else row[column]
    out[len(row) - 1] = row[len(row) - 1]
