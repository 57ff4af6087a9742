# shellcheck shell=bash disable=SC2016
# The mutants of the kernel's relay, consumer and RabbitMQ adapter.

mutant own-clock crates/shared-kernel/src/clock.rs \
  'Some(reading) => reading.time + reading.received_at.elapsed()' \
  'Some(_) => Utc::now()' \
  system a_replica_whose_clock_is_a_year days_pass_when

mutant outage crates/shared-kernel/src/consumer/handling.rs \
  '=> return Err(RetryReason::from_store_error(error))' \
  '=> GiveUp { cause: DeadLetterCause::HandlerFailed, error: error.to_string() }' \
  kernel a_database_outage

mutant mixed-batch crates/shared-kernel/src/consumer/handlers.rs \
  '&& first.entry.event_type == next.entry.event_type' \
  '' \
  kernel a_batch_has_one_type

mutant brief-waits crates/shared-kernel/src/consumer/retry.rs \
  'if self.has_long_lock_wait {' \
  'if true {' \
  kernel events_that_wait_for_a_lock

mutant any-one-by-one crates/shared-kernel/src/consumer/handlers.rs \
  '&& self.is_for_fallback(next)' \
  '&& self.is_for_fallback(next) && false' \
  kernel on_any_gets

mutant starved-event crates/shared-kernel/src/consumer/retry.rs \
  'shortest.saturating_mul(MAX_LOCK_WAIT_FACTOR)' \
  shortest \
  kernel an_event_gets_its_turn

mutant hidden-cause crates/shared-kernel/src/consumer/retry.rs \
  'took >= options.lock_wait' \
  'took > Duration::MAX' \
  kernel a_handler_that_hides

mutant lasting-dead-letter crates/shared-kernel/src/consumer/dead_letters.rs \
  'if first_wait.is_zero()' \
  'if !first_wait.is_zero()' \
  system a_dead_letter_is_retried

mutant marker-waits crates/shared-kernel/src/consumer/session.rs \
  'waiting.tag < oldest_unfinished' \
  true \
  kernel a_stopped_or_slow

mutant spare-slot crates/shared-kernel/src/consumer/scheduler.rs \
  'tenant.running_groups < tenant_slots' \
  'tenant_slots > 0' \
  kernel a_tenant_whose_handlers

mutant own-ids crates/shared-kernel/src/event.rs \
  'clock::new_id()' \
  'Uuid::now_v7()' \
  system a_replica_whose_clock_is_a_year

mutant guard crates/shared-kernel/src/outbox.rs \
  'guard::check_envelope(&event)?;' \
  '' \
  kernel an_event_that_could_never

mutant unbinding crates/shared-kernel/src/outbox.rs \
  'matches_within(pattern, topic)' \
  'matches_within(pattern, topic) || true' \
  kernel a_pattern_that_is_taken

mutant second-deletion crates/shared-kernel/src/rabbitmq/topology.rs \
  '"replacing.{}"' \
  '"own.{}"' \
  kernel one_replica_at_a_time

mutant node-away crates/shared-kernel/src/rabbitmq/repair.rs \
  '.all(|answers|' \
  '.any(|answers|' \
  kernel an_event_queue_that_comes_back

mutant healthy-queue crates/shared-kernel/src/rabbitmq/repair.rs \
  'if !self.is_lost(queue).await?' \
  'if false' \
  kernel an_event_queue_that_comes_back

mutant bypass crates/shared-kernel/src/broker.rs \
  'matches!(self, Self::QueueRefused(_) | Self::QueueSilent(_))' \
  false \
  kernel events_pass_an_outsiders

mutant declaring-publisher crates/shared-kernel/src/rabbitmq/broker.rs \
  'declarer.declare(queues)' \
  'publisher.declare(queues)' \
  kernel a_declaration_that_closes

mutant confirm crates/shared-kernel/src/rabbitmq/publish.rs \
  '(&mut confirm).now_or_never()' \
  'Some(Ok(Confirmation::Ack(None)))' \
  chaos half-open 'confirm:'

mutant returns crates/shared-kernel/src/rabbitmq/publish.rs \
  'returned_ids.contains(&outgoing.message.id)' \
  false \
  kernel in_a_mixed_batch

mutant forgotten-consumer crates/shared-kernel/src/rabbitmq/subscription.rs \
  'counts.messages == 0' \
  'counts.consumers == 0' \
  kernel an_event_queue_that_comes_back

mutant waves crates/shared-kernel/src/relay/batch.rs \
  '!self.blocked_aggregates.contains(&row.aggregate_id)' \
  true \
  kernel a_nacked_event

mutant half-lease crates/shared-kernel/src/relay/batch.rs \
  '>= last_wave_by' \
  '>= expiry' \
  kernel a_slow_batch

mutant blame crates/shared-kernel/src/relay/batch.rs \
  'let refused = !outcome.is_unknown()' \
  'let refused = true' \
  kernel an_event_whose_confirm

mutant endless-batch crates/shared-kernel/src/relay/batch_limit.rs \
  'rows.div_ceil(2)' \
  usize::MAX \
  kernel batches_shrink

mutant named-refusal crates/shared-kernel/src/relay/bypass.rs \
  'direct_failures.remove(&index)' \
  None \
  kernel a_nacked_event

mutant dead-metric crates/shared-kernel/src/relay/drain.rs \
  outbox_reclaimed_total \
  reclaimed_total \
  upgrade stored 'outbox_reclaimed_total never rose'

mutant resend crates/shared-kernel/src/relay/markers.rs \
  'for marker in due {' \
  'for marker in due.into_iter().take(0) {' \
  kernel events_in_a_purged lost_receipts a_deleted_queue

mutant undeclared crates/shared-kernel/src/relay/queues.rs \
  'lock(&self.missing).is_empty()' \
  true \
  kernel a_queue_that_cannot_be_declared

mutant kept-queue crates/shared-kernel/src/relay/queue_repair.rs \
  'since.elapsed() >= wait' \
  'since.elapsed() >= wait * 100' \
  kernel an_event_queue_that_comes_back

mutant handover crates/shared-kernel/src/store/mod.rs \
  'from_secs(6)' \
  'from_secs(6000)' \
  kernel a_consumer_that_loses a_relay_that_loses

mutant silent-tasks crates/shared-kernel/src/task.rs \
  'if is_due {' \
  'if false {' \
  system a_receipt_queue_that_cannot each_background_task
