# Example rules. Name this file under `rule_files` in prometheus.yml.
groups:
  - name: rillfit
    rules:
      - alert: ModelIsFailing
        expr: max by (model) (rillfit_model_verdict{status="bad"})
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.model }} is no better than a simple guess"
      - alert: ModelNeedsAttention
        expr: max by (model, code) (rillfit_model_verdict{status="warn"})
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} has the verdict {{ $labels.code }}"
      - alert: ModelIntervalsAreTooNarrow
        expr: rillfit_model_coverage < 0.85 and rillfit_model_samples > 200
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The 95% interval of {{ $labels.model }} holds {{ $value | humanizePercentage }}"
      - alert: ModelDrifted
        expr: rillfit_model_last_drift_age_seconds < 900
        labels: { severity: info }
        annotations:
          summary: "The pattern of {{ $labels.model }} has changed"
      # For a day, so that a model that was only ever uploaded does not alert for good.
      - alert: ModelFellSilent
        expr: rillfit_model_last_sample_age_seconds > 3600 < 86400
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} has had no sample for {{ $value | humanizeDuration }}"
