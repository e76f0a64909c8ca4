"""One model, called over HTTP as a user would."""

import uuid

import numpy as np

CSV = {"content-type": "text/csv"}


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status=422):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def samples(x, y):
    return [
        {"x": row, "y": target}
        for row, target in zip(np.asarray(x).tolist(), np.asarray(y).tolist(), strict=True)
    ]


def least_squares(x, y, weights=None):
    """The intercept, then the coefficients."""
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    return np.linalg.lstsq(np.column_stack([root, root[:, None] * x]), root * y)[0]


def reported(fit):
    """The intercept, then the coefficients, of a description or a refit's reply."""
    return np.array([fit["intercept"], *fit["coefficients"].values()])


class Remote:
    """Methods named for a route expect success; those named for a verb give the response."""

    def __init__(self, client, name=None, **settings):
        self.client, self.name = client, name or uuid.uuid4().hex
        self.path = f"/models/{self.name}"
        if settings:
            ok(self.put(**settings))

    def on(self, client):
        return Remote(client, self.name)

    def get(self, route="", **params):
        return self.client.get(self.path + route, params=params)

    def put(self, **settings):
        return self.client.put(self.path, json=settings)

    def put_from(self, source, **changes):
        return self.put(**changes, **{"from": source.name})

    def post(self, route, body=None, headers=None, **params):
        """Bytes go as they are, text as CSV, and all else as JSON."""
        if isinstance(body, str):
            body, headers = body.encode(), {"content-type": "text/csv"} | (headers or {})
        payload = {"content": body} if isinstance(body, bytes) else {"json": body}
        return self.client.post(self.path + route, params=params, headers=headers, **payload)

    def observe(self, body, **params):
        return ok(self.post("/observe", body, **params))

    def learn(self, x, y, **params):
        return self.observe(samples(x, y), **params)

    def predict(self, body=None, **params):
        return ok(
            self.get("/predict", **params)
            if body is None
            else self.post("/predict", body, **params)
        )

    def predictions(self, x):
        return np.array(
            self.predict([{"x": row} for row in np.asarray(x).tolist()])["predictions"], float
        )

    def refit(self, **options):
        return ok(self.post("/refit", options))

    def describe(self):
        return ok(self.get())

    def metrics(self):
        return ok(self.get("/metrics"))

    def weights(self):
        return reported(self.describe())

    def delete(self):
        return ok(self.client.delete(self.path))

    def export(self):
        return self.get("/export").raise_for_status().content

    def copy(self):
        """A new model, imported from this one's export."""
        copy = Remote(self.client)
        ok(copy.post("/import", self.export()))
        return copy

    def rebuild(self, **changes):
        return ok(self.put_from(self, **changes))
