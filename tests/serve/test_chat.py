import base64
import json
import select
import socket

import openai
import pytest


def sdk(client, key="unused"):
    return openai.OpenAI(base_url=f"{client.base_url}/v1", api_key=key, http_client=client)


def data_url(content):
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def asking(*urls):
    images = [{"type": "image_url", "image_url": {"url": url, "detail": "low"}} for url in urls]
    return [{"role": "user", "content": [{"type": "text", "text": "Describe it."}, *images]}]


def test_models(client, served):
    assert [model.id for model in sdk(client).models.list()] == list(served)
    assert sdk(client).models.retrieve("en").id == "en"
    with pytest.raises(openai.NotFoundError):
        sdk(client).models.retrieve("other")


def test_a_client_made_for_another_model_works_unchanged(client, photos, alone):
    reply = sdk(client).chat.completions.create(
        model="gpt-4o",
        messages=[
            {"role": "system", "content": "Be brief."},
            *asking(data_url(photos[0].read_bytes())),
        ],
        max_tokens=300,
        extra_body={"repeat_penalty": 1.1},
    )
    type(reply).model_validate(reply.to_dict())
    assert (reply.model, reply.choices[0].finish_reason) == ("en", "stop")
    assert reply.choices[0].message.content == alone[photos[0]].text


def test_streaming_in_the_chosen_language(client, served, photos):
    name = list(served)[-1]
    with sdk(client).chat.completions.stream(
        model=name,
        messages=asking(data_url(photos[1].read_bytes())),
        stream_options={"include_usage": True},
    ) as stream:
        reply = stream.get_final_completion()
    assert reply.choices[0].message.content == next(served[name].caption(photos[1])).text
    assert reply.usage is not None


def test_the_last_message_with_images_gets_a_line_for_each(client, photos, alone):
    first, *later = [data_url(photo.read_bytes()) for photo in photos]
    loose = [{"type": "image_url", "image_url": url.rstrip("=")} for url in later]
    messages = [
        *asking(first),
        {"role": "assistant", "content": None},
        {"role": "user", "content": loose},
        {"role": "user", "content": "And these?"},
    ]
    reply = client.post("/v1/chat/completions", json={"messages": messages, "stream": None}).json()
    lines = reply["choices"][0]["message"]["content"].split("\n")
    assert lines == [alone[photo].text for photo in photos[1:]]


def test_no_url_is_fetched_and_no_path_is_opened(client, photos):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        address = f"http://127.0.0.1:{bait.getsockname()[1]}/cat.jpg"
        for url in (address, photos[0].as_uri(), str(photos[0])):
            with pytest.raises(openai.BadRequestError, match="opens no URL or path"):
                sdk(client).chat.completions.create(model="en", messages=asking(url))
        assert not select.select([bait], [], [], 0)[0]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"\xff\xfe\x00", 400),
        (b"[" * 100_000, 400),
        ([], 400),
        ({"messages": "hello"}, 400),
        ({"messages": [{"role": "user", "content": "hello"}]}, 400),
        ({"messages": [{"content": [{"image_url": 5}]}]}, 400),
        ({"messages": asking("data:image/png;base64,বিড়াল\ud800")}, 400),
        ({"messages": asking(data_url(b"text"))}, 415),
        ({"messages": asking(*[data_url(b"")] * 65)}, 413),
    ],
    ids=range(10),
)
def test_malformed_requests_get_a_short_refusal(client, body, status):
    content = body if isinstance(body, bytes) else json.dumps(body)
    headers = {"Content-Type": "application/json"}
    reply = client.post("/v1/chat/completions", content=content, headers=headers)
    assert reply.status_code == status
    assert 0 < len(reply.json()["error"]["message"]) < 200


def test_the_api_key_is_the_servers_key(locked):
    assert sdk(locked, "open-sesame").models.list().data
    with pytest.raises(openai.AuthenticationError):
        sdk(locked, "wrong").models.list()
