"""Serves moto on a free loopback port, which it prints, mended where a crawler would trip over it."""

import fnmatch
import functools
import io
import json
import logging
import re
import threading
import warnings

import xmltodict
from moto import backends, settings
from moto.awslambda import urls as lambda_urls
from moto.awslambda.models import EventSourceMapping, LambdaBackend
from moto.awslambda.responses import LambdaResponse
from moto.cloudformation import parsing
from moto.cloudformation.responses import CloudFormationResponse
from moto.core import responses
from moto.core.authorization import ActionAuthenticatorMixin
from moto.dynamodb.responses import DynamoHandler
from moto.events.models import Rule
from moto.events.responses import EventsHandler
from moto.glue.models import GlueBackend
from moto.iam.access_control import IAMPolicyStatement, IAMRequestBase, PermissionResult
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.s3.models import FakeBucket, FakeMultipart
from moto.s3.responses import S3Response
from moto.secretsmanager.responses import SecretsManagerResponse
from moto.sns.responses import SNSResponse
from moto.sqs.models import Queue, SQSBackend, sqs_backends
from moto.ssm.responses import SimpleSystemManagerResponse
from moto.sts.models import sts_backends
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


def wraps(owner, name):
    """Replaces a method with the decorated function, which is handed the original first."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


# moto's backends take no locks: two conditional writes can both win, and a delete can drop a message being sent.
# So requests take turns, and a long poll gives up its turn while it waits.
turn = threading.RLock()
moto = DomainDispatcherApplication(create_backend_app)


def application(environ, start_response):
    environ["wsgi.input"] = io.BytesIO(Request(environ).get_data())
    if environ["PATH_INFO"] == "/end-polls":
        global polls_ended
        polls_ended += 1
        return Response()(environ, start_response)
    with turn:
        response = Response.from_app(moto, environ, buffered=True)
    if response.status_code == 403 and ("HTTP_X_AMZ_TARGET" in environ or "/lambda/" in environ.get("HTTP_AUTHORIZATION", "")):
        # moto refuses in XML, which the clients of these services cannot read.
        message = re.search(r"<Message>(.*)</Message>|$", response.get_data(as_text=True))[1]
        response = Response(json.dumps({"__type": "AccessDeniedException", "message": message}), 403)
    return response(environ, start_response)


@wraps(Queue, "__init__")
def share_turn(original, queue, *args, **kwargs):
    original(queue, *args, **kwargs)
    queue._messages_lock = threading.Condition(turn)


# Polls are long, as each request costs much CPU. One that its client gave up would still take a message, so they are
# ended here, on request.
polls_ended = 0


class PollEnded(Exception):
    pass


@wraps(Queue, "wait_for_messages")
def wait_unless_ended(original, queue, timeout):
    before = polls_ended
    original(queue, timeout)
    if polls_ended != before:
        raise PollEnded


@wraps(SQSBackend, "receive_message")
def receive_until_ended(original, *args, **kwargs):
    try:
        return original(*args, **kwargs)
    except PollEnded:
        return []


# For each request it would list its own folder, and the methods of the service's class.
backends.list_of_moto_modules = frozenset(backends.list_of_moto_modules()).copy
responses.method_names_from_class = functools.cache(responses.method_names_from_class)

# Each message sent or received has its queue's attributes worked out, and with them three counts of the whole backlog.
COUNTS = [name for name in Queue.BASE_ATTRIBUTES if name.startswith("Approximate")]
Queue.BASE_ATTRIBUTES = [name for name in Queue.BASE_ATTRIBUTES if name not in COUNTS]


@wraps(SQSBackend, "get_queue_attributes")
def count_when_asked(original, *args, **kwargs):
    cheap = Queue.BASE_ATTRIBUTES
    Queue.BASE_ATTRIBUTES = cheap + COUNTS
    try:
        return original(*args, **kwargs)
    finally:
        Queue.BASE_ATTRIBUTES = cheap


# A queue's URL would name a host of Amazon's.
Queue.physical_resource_id = property(lambda queue: f"http://127.0.0.1:{server.port}/{queue.account_id}/{queue.name}")


@wraps(parsing, "clean_json")
def name_skipped_resources(original, part, resources):
    """moto passes over the kinds of resource that it lacks, such as alarms, and then fails on asking for their ARNs."""
    if isinstance(part, dict) and "Fn::GetAtt" in part and resources[part["Fn::GetAtt"][0]] is None:
        return ".".join(part["Fn::GetAtt"])
    return original(part, resources)


@wraps(LambdaBackend, "create_event_source_mapping")
def leave_polling_to_the_tests(original, backend, spec):
    """moto would run the function itself, in Docker."""
    mapping = original(backend, spec)
    for queue in sqs_backends[backend.account_id][backend.region_name].queues.values():
        queue.lambda_event_source_mappings = {}
    return mapping


# It does not know the account's quotas. These are a new account's.
LambdaResponse.get_account_settings = lambda call: '{"AccountLimit": {"ConcurrentExecutions": 10, "UnreservedConcurrentExecutions": 10}}'
lambda_urls.url_paths[r"{0}/(?P<api_version>[^/]+)/account-settings/?$"] = LambdaResponse.dispatch

# Its CloudFormation would give a mapping's whole description for its id.
EventSourceMapping.physical_resource_id = property(lambda mapping: mapping.uuid)


@wraps(LambdaBackend, "update_event_source_mapping")
def switch_only(original, backend, uuid, spec):
    """The same, and moto takes no update that only switches a mapping."""
    mapping = backend.get_event_source_mapping(uuid)
    mapping.enabled = spec["Enabled"]
    return mapping


@wraps(GlueBackend, "update_table")
def fill_in_buckets(original, backend, database, name, table):
    """Trino writes a view with no number of buckets, and cannot read one back without."""
    table["StorageDescriptor"].setdefault("NumberOfBuckets", 0)
    original(backend, database, name, table)


@wraps(Rule, "send_to_targets")
def spare_schedules(original, rule, *args, **kwargs):
    """moto takes a rule with no pattern to match every event."""
    if not rule.scheduled_expression:
        original(rule, *args, **kwargs)


@wraps(ActionAuthenticatorMixin, "_authenticate_and_authorize_action")
def check_bound_only(original, handler, *args, **kwargs):
    """IAM binds whoever has assumed a role as roles.ts does, and not the tests, the CDK or Trino."""
    signature = handler.headers.get("Authorization", "")
    sessions = sts_backends[handler.current_account]["aws"].assumed_roles
    if any(session.session_name == "bound" and session.access_key_id in signature for session in sessions):
        global call_in_hand
        call_in_hand = handler
        original(handler, *args, **kwargs)


@wraps(IAMPolicyStatement, "_check_conditions")
def check_leading_keys(original, statement, values):
    """moto knows only the conditions of trust policies."""
    patterns = statement._statement.get("Condition", {}).get("ForAllValues:StringLike", {}).get("dynamodb:LeadingKeys")
    if patterns is None:
        return original(statement, values)
    body = json.loads(call_in_hand.raw_body)
    keys = [key["pk"] for table in body.get("RequestItems", {}).values() for key in table["Keys"]]
    if not keys:
        keys = [body["ExpressionAttributeValues"][re.search(r":\w+", body["KeyConditionExpression"])[0]]]
    return all(any(fnmatch.fnmatchcase(key["S"], pattern) for pattern in patterns) for key in keys)


settings.INITIAL_NO_AUTH_ACTION_COUNT = 0
# Its check of signatures fails on an S3 key with "=" in it.
IAMRequestBase.check_signature = lambda request: None
# It takes a policy's "?" for a regular expression's, and the grant of a secret by name has six.
IAMPolicyStatement._match = staticmethod(lambda pattern, text: re.match(fnmatch.translate(pattern), text))

# The IAM action of each call that has none of its own name. Our transactions hold only puts.
IAM_ACTIONS = {
    "sqs:SendMessageBatch": "sqs:SendMessage",
    "sqs:ChangeMessageVisibilityBatch": "sqs:ChangeMessageVisibility",
    "sqs:DeleteMessageBatch": "sqs:DeleteMessage",
    "dynamodb:TransactWriteItems": "dynamodb:PutItem",
}


@wraps(IAMRequestBase, "check_action_permitted")
def check_real_action(original, request, resource):
    request._action = IAM_ACTIONS.get(request._action, request._action)
    original(request, resource)


# moto ignores a bucket policy's conditions, so the statement that demands TLS would deny every DeleteObjects.
@wraps(FakeBucket, "get_permission")
def without_tls_statement(original, bucket, action, resource):
    if bucket.policy and b"aws:SecureTransport" in bucket.policy:
        return PermissionResult.NEUTRAL
    return original(bucket, action, resource)


# moto asks whether DeleteObjects is allowed on the bucket itself, where S3 asks of each object.
@wraps(S3Response, "_bucket_response_delete_keys")
def authorize_each_key(original, call, bucket_name, authenticated=True):
    objects = xmltodict.parse(call.body, strip_whitespace=False, force_list=["Object"])["Delete"]["Object"]
    for each in [] if authenticated else objects:
        call._authenticate_and_authorize_s3_action(bucket_name=bucket_name, key_name=each["Key"])
    return original(call, bucket_name)


@wraps(FakeMultipart, "complete")
def count_parts_in_checksum(original, upload, body):
    """S3 ends a checksum of checksums as it does the ETag, by which the SDK knows not to check the content against it."""
    value, etag, checksum = original(upload, body)
    return value, etag, checksum and checksum + etag[etag.rindex("-") :]


def table_of(handler):
    body = handler.body
    names = [body.get("TableName"), *body.get("RequestItems", {})]
    names += [item["Put"]["TableName"] for item in body.get("TransactItems", [])]
    name = next(filter(None, names), "*")
    return f"arn:aws:dynamodb:{handler.region}:{handler.current_account}:table/{name}"


def stack_of(call):
    stacks = call.cloudformation_backend.stacks.values()
    return next((stack.stack_id for stack in stacks if stack.name == call._get_param("StackName")), "*")


def secret_of(call):
    """IAM judges a secret by its whole ARN, however the call names it."""
    name = call._get_param("SecretId") or "*"
    return call.backend.secrets[name].arn if name in call.backend.secrets else name


# moto does not work out which resource these services' calls are for.
DynamoHandler._determine_resource = table_of
LambdaResponse._determine_resource = lambda call: f"arn:aws:lambda:{call.region}:{call.current_account}:event-source-mapping:{call.path.split('/')[-1]}"
EventsHandler._determine_resource = lambda call: f"arn:aws:events:{call.region}:{call.current_account}:event-bus/default"
CloudFormationResponse._determine_resource = stack_of
SNSResponse._determine_resource = lambda call: call._get_param("TopicArn") or "*"
SecretsManagerResponse._determine_resource = secret_of
SimpleSystemManagerResponse._determine_resource = lambda call: call._get_param("Name") or "*"

logging.disable(logging.WARNING)
warnings.simplefilter("ignore")
server = make_server("127.0.0.1", 0, application, threaded=True)
print(server.port, flush=True)
server.serve_forever()
