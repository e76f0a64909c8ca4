"""The peers: River in memory behind FastAPI. They validate nothing, and store nothing."""

from collections import defaultdict

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from river import linear_model, preprocessing

CATEGORY_PREFIX = "c"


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


def learned(model, x, y):
    prediction = model.predict_one(x)
    model.learn_one(x, y)
    return JSONResponse({"prediction": prediction})


app, models = FastAPI(openapi_url=None), defaultdict(new_model)


@app.post("/models/{name}/observe")
async def observe(request: Request):
    sample = await request.json()
    return learned(models[request.path_params["name"]], encoded(sample["x"]), sample["y"])


@app.get("/models/{name}/predict")
async def predict(request: Request):
    model = models[request.path_params["name"]]
    return JSONResponse({"prediction": model.predict_one(encoded(request.query_params))})


# For one model of numbers, which needs no path parameter and no encoding.
lean, only_model = FastAPI(openapi_url=None), new_model()


@lean.post("/models/m-0/observe")
async def observe_numbers(request: Request):
    sample = await request.json()
    return learned(only_model, sample["x"], sample["y"])


@lean.get("/models/m-0/predict")
async def predict_numbers(request: Request):
    x = {name: float(value) for name, value in request.query_params.items()}
    return JSONResponse({"prediction": only_model.predict_one(x)})


@app.get("/healthz")
@lean.get("/healthz")
async def healthz():
    return {}


async def empty(scope, receive, send):
    """The most that uvicorn can serve through ASGI."""
    if scope["type"] == "http":
        await receive()
        headers = [(b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})
