"""Runs one piece of logic either blocking or on an event loop.

A script and Airflow's triggerer must wait by the very same rules. So the rules are generators that
do no I/O: each yields a request to send or seconds to sleep, and is given the response. The two
functions here do the sending and the sleeping.
"""

import asyncio
import ssl
import time
from collections.abc import Generator
from typing import TypeVar, cast

import httpx2

T = TypeVar("T")
Outcome = httpx2.Response | httpx2.RequestError | None
Steps = Generator[httpx2.Request | float, Outcome, T]


def run(steps: Steps[T], trust: ssl.SSLContext) -> T:
    outcome: Outcome = None
    with httpx2.Client(verify=trust) as http:
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(step, httpx2.Request):
                    outcome = http.send(step)
                else:
                    time.sleep(step)
            except httpx2.RequestError as error:
                outcome = error


async def run_async(steps: Steps[T], trust: ssl.SSLContext) -> T:
    outcome: Outcome = None
    # Making the first client imports modules, which would hold up the loop.
    async with await asyncio.to_thread(httpx2.AsyncClient, verify=trust) as http:
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(step, httpx2.Request):
                    outcome = await http.send(step)
                else:
                    await asyncio.sleep(step)
            except httpx2.RequestError as error:
                outcome = error
