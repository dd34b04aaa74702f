# Prometheus alert rules. They expect the scrape job to be named tracecast.
groups:
  - name: tracecast
    rules:
      - alert: TracecastDown
        expr: absent(up{job="tracecast"} == 1)
        for: 2m
        labels: { severity: page }
        annotations: { summary: "No replica answers, so autoscalers are on their fallback." }
      - alert: TracecastScalerHasNoValue
        expr: max by (scaler) (tracecast_scaler_up) == 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: "The scaler {{ $labels.scaler }} has no value. Reading it gives the reason." }
      - alert: TracecastDatabaseDown
        expr: tracecast_database_up == 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Forecasts come from memory, but no data can be stored, so they will go stale." }
      - alert: TracecastFeedFailing
        expr: min by (trace) (tracecast_feed_up) == 0
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "The trace {{ $labels.trace }} is getting no data from its source." }
      - alert: TracecastErrors
        expr: sum(rate(tracecast_http_requests_total{status=~"5.."}[5m])) / sum(rate(tracecast_http_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "Over 5% of requests fail or are shed." }
      - alert: TracecastQueueNotDraining
        expr: max(min_over_time(tracecast_queue_depth[1h])) > 0
        labels: { severity: ticket }
        annotations: { summary: "Jobs have been waiting for an hour. Check the workers, or add some." }
      - alert: TracecastModelWorseThanNaive
        expr: max by (model) (tracecast_model_mae) > 1.2 * max by (model) (tracecast_model_naive_mae)
        for: 6h
        labels: { severity: ticket }
        annotations: { summary: "The model {{ $labels.model }} does worse than repeating the last value." }
