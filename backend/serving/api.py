"""The HTTP interface of one classifier. No log line repeats a text, and no reply but an explanation does."""

import asyncio
import codecs
import ipaddress
import logging
import secrets
from collections.abc import Collection
from typing import Annotated, Any
from urllib.parse import urlsplit

import pydantic_core
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sentilab.backend.errors import UserError
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.serving.batching import Batcher
from sentilab.backend.serving.predictor import answers

MOST_BYTES, MOST_TEXTS = 10_000_000, 1000  # of a request
MOST_EXPLAINED_TEXTS, MOST_EXPLAINED_CHARACTERS = 20, 100_000
MOST_PROBABILITIES = 1_000_000  # texts times labels, in a reply
BYTES_IN_ALL, TEXTS_IN_ALL = 50_000_000, 10_000  # of the requests that are being read or answered
SECONDS_TO_SEND = 30


class Question(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[str] = Field(description=f"Up to {MOST_TEXTS:,}.", fail_fast=True, examples=[["a wonderful film"]])
    explain: bool = Field(
        False, description=f"Add the words that decided each answer, for up to {MOST_EXPLAINED_TEXTS} texts."
    )
    top: Annotated[int, Field(ge=1)] | None = Field(None, description="Give only so many labels, the likeliest first.")


class Prediction(BaseModel):
    label: str | None = Field(
        None, description="Where a text has one label. Null if the model knows none of its words."
    )
    labels: list[str] | None = Field(None, description="Where a text can have several labels, and with top.")
    probabilities: dict[str, float]
    confidence: float
    accepted: bool = Field(description="Whether the confidence reaches the threshold.")
    unfamiliar: bool = Field(description="Whether the text is unlike the training texts.")


class Reply(BaseModel):
    predictions: list[Prediction]


class Service:
    """It counts what it holds, and turns requests away before that can grow."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self._bytes, self._texts = classifier, 0, 0
        self._batcher = Batcher(lambda texts, options: list(answers(classifier, texts, *options)))

    async def predict(self, request: Request) -> Response:
        """Classify some texts."""
        body = bytearray()
        try:
            await self._read(request, body)
            question = self._parsed(body)
            return Response(
                pydantic_core.to_json({"predictions": await self._answer(question)}), media_type="application/json"
            )
        finally:
            self._bytes -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        too_large = HTTPException(413, f"A body may have up to {MOST_BYTES:,} bytes.", {"Connection": "close"})
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            raise too_large
        try:
            async with asyncio.timeout(SECONDS_TO_SEND):
                async for chunk in request.stream():
                    body += chunk
                    self._bytes += len(chunk)
                    if len(body) > MOST_BYTES:
                        raise too_large
                    if self._bytes > BYTES_IN_ALL:
                        raise _overloaded()
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"The body did not arrive within {SECONDS_TO_SEND} seconds.") from None

    def _parsed(self, body: bytearray) -> Question:
        try:
            question = Question.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first["loc"] else first["msg"]
            if first["type"] == "extra_forbidden":  # the key may be a text
                cause = "The only keys are texts, explain and top"
            raise HTTPException(
                400 if first["type"] == "json_invalid" else 422, f'{cause}. Send {{"texts": ["..."]}}.'
            ) from None
        labels = len(self._classifier.labels)
        most = (
            MOST_EXPLAINED_TEXTS
            if question.explain
            else min(MOST_TEXTS, MOST_PROBABILITIES // min(question.top or labels, labels))
        )
        if len(question.texts) > most:
            raise HTTPException(413, f"Such a request may have up to {most:,} texts.")
        if question.explain and sum(map(len, question.texts)) > MOST_EXPLAINED_CHARACTERS:
            raise HTTPException(413, f"Up to {MOST_EXPLAINED_CHARACTERS:,} characters can be explained at once.")
        return question

    async def _answer(self, question: Question) -> list[Any]:
        if self._texts + len(question.texts) > TEXTS_IN_ALL:
            raise _overloaded()
        self._texts += len(question.texts)
        try:
            return await self._batcher(question.texts, (question.top, question.explain))
        except UserError as error:
            raise HTTPException(422, str(error)) from None
        except Exception as error:
            logging.getLogger("uvicorn.error").error(
                "Prediction failed with %s.", type(error).__name__
            )  # its message may quote a text
            raise HTTPException(500, "The model failed on this request.") from None
        finally:
            self._texts -= len(question.texts)


def _overloaded() -> HTTPException:
    return HTTPException(503, "The server is overloaded. Try again shortly.", {"Retry-After": "1"})


class Guard:
    """A web page can point a name of its own at this computer, so only known names and addresses are answered."""

    def __init__(self, app: ASGIApp, hosts: Collection[str], token: str | None) -> None:
        self._app, self._hosts, self._token = app, {host.lower() for host in hosts}, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if not self._is_known(headers.get("host", "")):
            return JSONResponse({"detail": "This host name is not served. Add it with --allow-host."}, 400)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if (
            self._token
            and path.startswith("/predict")
            and not (
                scheme.lower() == "bearer" and secrets.compare_digest(token.encode("latin-1"), self._token.encode())
            )
        ):
            return JSONResponse(
                {"detail": "Send the token as Authorization: Bearer TOKEN."}, 401, {"WWW-Authenticate": "Bearer"}
            )
        return None

    def _is_known(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def application(classifier: Classifier, name: str, hosts: Collection[str], token: str | None) -> ASGIApp:
    app = FastAPI(title=name, summary="A text classifier.", redoc_url=None)
    body = {"required": True, "content": {"application/json": {"schema": Question.model_json_schema()}}}
    described: dict[str, Any] = {"requestBody": body} | ({"security": [{"token": []}]} if token else {})
    app.post("/predict", response_model=Reply, openapi_extra=described)(Service(classifier).predict)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It answers once the model is ready, and needs no token."""
        return {"status": "ok"}

    if token:
        app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return Guard(app, hosts, token)
