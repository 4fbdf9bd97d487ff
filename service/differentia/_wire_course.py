"""TrackCourse as protobuf messages, and back."""

from typing import Any

from differentia._visits import DEFAULT_HORIZONS, Track, TrackRequest, Visit, about_patient, time_from
from differentia._wire import findings_message, findings_of, from_message
from differentia.v1 import diagnosis_pb2 as pb


def track_request_message(network: str, request: TrackRequest) -> pb.TrackCourseRequest:
    message = pb.TrackCourseRequest(network=network, horizons=request.horizons, patient=request.patient)
    for visit in request.visits:
        when: dict[str, Any] = {"date": visit.date} if visit.date else {"time": visit.time}
        message.visits.add(findings=findings_message(visit.findings), **when)
    return message


def track_request_of(message: pb.TrackCourseRequest) -> TrackRequest:
    def visit_of(each: pb.Visit) -> Visit:
        # With neither field set, the empty date gives the message.
        return Visit(time_from(each.time if each.HasField("time") else each.date), findings_of(each.findings))

    with about_patient(message.patient):
        visits = tuple(map(visit_of, message.visits))
    return TrackRequest(visits, tuple(message.horizons) or DEFAULT_HORIZONS, message.patient)


def track_message(track: Track) -> pb.TrackCourseResponse:
    return pb.TrackCourseResponse(stages=track.visits[0].filtered, **track.to_dict())


def track_of(message: pb.TrackCourseResponse) -> Track:
    track = from_message(message, Track)
    by_visit = (each for visit in track.visits for each in (visit.filtered, visit.smoothed))
    for by_stage in (*by_visit, *(each.stages for each in track.forecasts)):
        by_stage.update({stage: by_stage.pop(stage) for stage in message.stages})  # protobuf's maps keep no order
    return track
