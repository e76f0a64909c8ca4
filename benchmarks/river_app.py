"""The peer: River in memory behind plain FastAPI routes. It stores nothing."""

from collections import defaultdict

from fastapi import FastAPI, Request
from pydantic import BaseModel
from river import linear_model, preprocessing

CATEGORY_PREFIX = "c"


class Sample(BaseModel):
    x: dict[str, float | str]
    y: float


def new_model():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def encoded(x):
    """One-hot by hand, which is faster than River's own encoder."""
    return {
        (f"{name}={value}" if name[0] == CATEGORY_PREFIX else name): (
            1.0 if name[0] == CATEGORY_PREFIX else float(value)
        )
        for name, value in x.items()
    }


app = FastAPI()
models = defaultdict(new_model)


@app.get("/healthz")
async def healthz():
    return {}


@app.post("/models/{name}/observe")
async def observe(name: str, sample: Sample):
    model, x = models[name], encoded(sample.x)
    prediction = model.predict_one(x)
    model.learn_one(x, sample.y)
    return {"prediction": prediction}


@app.get("/models/{name}/predict")
async def predict(name: str, request: Request):
    return {"prediction": models[name].predict_one(encoded(request.query_params))}


lean, only_model = FastAPI(), new_model()
lean.get("/healthz")(healthz)


async def observe_numbers(request: Request):
    """The leanest honest peer: one model, with no path parameter, validation or encoding."""
    sample = await request.json()
    prediction = only_model.predict_one(sample["x"])
    only_model.learn_one(sample["x"], sample["y"])
    return {"prediction": prediction}


async def predict_numbers(request: Request):
    x = {name: float(value) for name, value in request.query_params.items()}
    return {"prediction": only_model.predict_one(x)}


for name in "m0-0", "m1-0":
    lean.post(f"/models/{name}/observe")(observe_numbers)
    lean.get(f"/models/{name}/predict")(predict_numbers)


async def empty(scope, receive, send):
    """The most that uvicorn can serve."""
    if scope["type"] == "http":
        await receive()
        headers = [(b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})
