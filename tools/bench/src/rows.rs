//! SQL that fills tables with rows like the employee service's own, far faster than its API could.

/// An event that goes to one queue, the asset service's.
pub const EVENT_TYPE: &str = "EmployeeActivated";
pub const CONSUMER: &str = "asset-service";

/// A UUID that rises with `number`, as version 7 does with time. `kind` keeps the series apart.
pub fn rising_id(number: &str, kind: u8) -> String {
    format!(
        "(lpad(to_hex({number}), 12, '0') || '7' || {kind} || left(md5(({number})::text), 18))::uuid"
    )
}

/// Inserts an outbox row for each `n` of `source`. `aggregate` is a number in terms of `n`.
pub fn events(source: &str, aggregate: &str, status: &str) -> String {
    events_of(EVENT_TYPE, &[CONSUMER], source, aggregate, status)
}

pub fn events_of(
    event_type: &str,
    consumers: &[&str],
    source: &str,
    aggregate: &str,
    status: &str,
) -> String {
    let consumers = consumers.join(",");
    let id = rising_id("n", 1);
    let event_id = rising_id("n", 2);
    let aggregate_id = rising_id(aggregate, 3);
    format!(
        "INSERT INTO outbox_messages (
             id, event_id, event_type, occurred_at_utc, processed_on_utc, status,
             correlation_id, tenant_id, source_service, consumers, payload_json
         )
         SELECT {id}, event_id, '{event_type}', at, CASE '{status}' WHEN 'Processed' THEN at END,
                '{status}', event_id, '00000000-0000-0000-0000-000000000001', 'employee-service',
                '{{{consumers}}}',
                jsonb_build_object(
                    'eventId', event_id,
                    'eventType', '{event_type}',
                    'schemaVersion', 1,
                    'occurredAtUtc', at,
                    'sourceService', 'employee-service',
                    'tenantId', 1,
                    'aggregateId', aggregate_id,
                    'aggregateVersion', n,
                    'correlationId', event_id,
                    'causationId', null,
                    'userId', 'hr-desk',
                    'data', jsonb_build_object(
                        'employeeId', aggregate_id, 'employeeNumber', 'E' || n,
                        'firstName', 'Ada', 'lastName', 'Müller', 'email', n || '@example.com',
                        'jobTitle', 'Engineer', 'department', 'Platform', 'managerId', null,
                        'status', 'Active', 'startDate', '2026-01-05', 'lastDay', null,
                        'neverStarted', false, 'applicationId', null, 'kitDue', false,
                        'employment', 1
                    )
                )
         FROM (
             SELECT n, {event_id} AS event_id, {aggregate_id} AS aggregate_id,
                    clock_timestamp() AS at
             FROM {source} numbers (n)
             OFFSET 0
         ) events"
    )
}

pub fn employees(source: &str) -> String {
    format!(
        "INSERT INTO employees (
             id, tenant_id, version, employee_number, first_name, last_name, email,
             job_title, department, status, never_started, equipment_cleared, employment, kit_due,
             leave_to_resume, number_key, email_key, name_key, search_text,
             created_at_utc, updated_at_utc
         )
         SELECT {}, 1, 1, 'E' || n, 'Ada', 'Müller', n || '@example.com',
                'Engineer', 'D' || n % 20, 'Active', false, false, 1, false,
                false, 'e' || n, n || '@example.com', 'ada müller', 'ada müller engineer e' || n,
                now(), now()
         FROM {source} numbers (n)",
        rising_id("n", 3)
    )
}

pub fn inbox_entry(source: &str) -> String {
    format!(
        "INSERT INTO inbox_messages (
             event_id, consumer, status, event_type, source_service, aggregate_id,
             correlation_id, tenant_number
         )
         SELECT {0}, '{CONSUMER}', 'Handled', '{EVENT_TYPE}', 'employee-service', {1}, {0}, 1
         FROM {source} numbers (n)",
        rising_id("n", 2),
        rising_id("n", 3)
    )
}
