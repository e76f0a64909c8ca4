"""Examples for OpenAPI. Replies are abridged to the fields that most callers read."""

ROW = {"x": {"sqft": 80}}
SAMPLE = {"x": {"sqft": 70}, "y": 410}
CSV = "sqft,y\n70,410\n55,290\n"
TABLES = {
    "text/csv": CSV,
    "application/x-ndjson": '{"sqft": 70, "y": 410}\n{"sqft": 55, "y": 290}\n',
    "application/vnd.apache.parquet": "(a Parquet file)",
    "application/vnd.apache.arrow.stream": "(an Arrow stream)",
}
EXPORT = {"application/octet-stream": "(an export file)"}
SETTINGS = {"target": "y", "retain": 50_000}

OBSERVED = {"n": 12, "prediction": 402.6}
PREDICTED = {"prediction": 455.1, "lower": 431.9, "upper": 478.3, "n": 12}
FIT = {"intercept": 31.0, "coefficients": {"sqft": 5.1, "city=Oslo": 16.0, "city=Bergen": -16.0}}
REFITTED = {"method": "svd", "applied": True, "n_used": 12, **FIT, "rank": 3}
REFITTED_BY_RANSAC = {"method": "ransac", "applied": True, "n_used": 12, **FIT, "outliers": [7]}
MODEL = {"name": "houses", "n": 12, **FIT, "residual_sd": 9.4, "fit_r2": 0.98, "rank": 3}
VERDICT = {
    "status": "good",
    "code": "good",
    "title": "Predicts better than simple guesses",
    "detail": "On 60 recent samples it misses by 14.2, and the better simple guess by 71.",
}
STANDING = {"skill": 0.8, "verdict": VERDICT}
METRICS = {"n": 90, "mae": 14.2, "rmse": 19.0, "r2": 0.93, "coverage": 0.96, **STANDING}
PAGE = {"total": 1, "offset": 0, "limit": 50}
MODELS = {"models": [{"name": "houses", "n": 90, "rate": 0.4, **STANDING}], **PAGE}
FEATURES = {"features": {"sqft": None, "city": ["Oslo", "Bergen"]}, "total": 2}
COMPARE = {"candidates": [{}, {"robust": True}]}
COMPARED = {
    "n": 90,
    "results": [{"settings": {"robust": True}, "mae": 11.0, "rmse": 18.1, "coverage": 0.94}],
    "skipped": [],
}
SAMPLES = {"samples": [{"n": 1, **SAMPLE, "weight": 1, "outlier": False}], **PAGE}
PLOT = {"feature": "sqft", "type": "number", "n": [1], "x": [70], "y": [410], "fitted": [404]}
COLUMNS = {"columns": ["sqft", "y"], "sentinels": [{"column": "sqft", "value": -999, "count": 4}]}
PROMETHEUS = {"text/plain": "rillfit_models 1.0"}
FITS = {"fits": {"svd": {"label": "Least squares", "purpose": "The exact answer.", "options": {}}}}
