openapi: 3.1.0
info:
  title: Spendgate
  description: A payment gate for AI agents. `x-roles` lists the roles of key that may call an operation.
    Amounts in replies are decimal strings of major units, and errors are RFC 9457 problems.
  version: 0.1.0
paths:
  /v1/authorize_spend:
    post:
      tags:
      - Spending
      summary: Authorize Spend
      description: Ask before paying. An allow counts against the caps at once and covers one payment.
      operationId: authorize_spend
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SpendRequest'
            examples:
              by_url:
                value:
                  url: https://api.example.com/search
                  amount: '1.00'
                  currency: USD
              x402:
                value:
                  url: https://api.example.com/search
                  x402:
                    version: 2
                    requirements:
                      scheme: exact
                      network: eip155:84532
                      amount: '10000'
                      asset: '0x036CbD53842c5426634e7929541eC2318f3dCF7e'
                      payTo: '0x1111111111111111111111111111111111111111'
                      maxTimeoutSeconds: 300
              by_domain_in_cents:
                value:
                  domain: api.example.com
                  amount_minor: 25
                  currency: USD
                  memo: Weather for the Lisbon trip
                  idempotency_key: 5b0e6f0c-6a3d-4c57-9d0b-2f1f7c8e41aa
      responses:
        '200':
          description: A signed allow. No other status means that you may pay.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SpendReply'
              examples:
                allow:
                  value:
                    decision: allow
                    reasons: []
                    receipt: eyJhbGciOiJFZERTQSIsImtpZCI6IjlaUDAzTnU4R3JYUEFVa2JLTnhIT0tCenhQWDgzU1NoZ0ZrUk5LLWYybHciLCJ0eXAiOiJzcGVuZGdhdGUtcmVjZWlwdCtqd3QifQ.eyJ2IjoxLCJraW5kIjoiZGVjaXNpb24iLCJpc3MiOiJzcGVuZGdhdGUvN2hxMm05eDRjMXZkOGt0YSIsInNlcSI6NSwiaWF0IjoxNzgwMzE1MjAwLCJieSI6ImtleV9yMnc4bjVlMGpiNnQzZnljIiwiZGVjaXNpb24iOiJhbGxvdyIsInJlYXNvbnMiOltdLCJjcmVkZW50aWFsX2lkIjoiY3JlZF94NDh5YTloMnM2ZzF6cTdtIiwiYW1vdW50IjoiMS4wMCIsImN1cnJlbmN5IjoiVVNEIiwiZG9tYWluIjoiYXBpLmV4YW1wbGUuY29tIiwicG9saWN5X3ZlcnNpb24iOjEsInVybF9zaGEyNTYiOiJmY2Q2NmZkZTA3NjBkMDgwMDRmMGY3OTFlZjQ3NTk0ZmI0NDIyNjE5ODE2NzUxODNlYzdmODM1NDkzMjYyOWU5IiwiaWRlbXBvdGVuY3lfa2V5IjpudWxsLCJleHAiOjE3ODAzMTUyNjB9.UWxxyVDAFDElGPUbUNOr6dDok5oWd86oCKmIGlnjnuHCZxrNcS-_djINeoXUdCQkDrmIXOZe2IvQEGb2Ws0UBA
                    receipt_id: rcpt_7hq2m9x4c1vd8kta_5
                    amount: '1.00'
                    currency: USD
                    domain: api.example.com
                    policy_version: 1
                    remaining: '4.00'
                    retry_at: null
                    expires_at: '2026-06-01T12:01:00Z'
                    replayed: false
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A signed deny, as application/json. A problem means a wrong role.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SpendReply'
              examples:
                deny:
                  value:
                    decision: deny
                    reasons:
                    - code: daily_cap_exceeded
                      message: '1.00 USD is over what is left of the daily cap: 0.00 USD of 5.00 USD.'
                    receipt: eyJhbGciOiJFZERTQSIsImtpZCI6IjlaUDAzTnU4R3JYUEFVa2JLTnhIT0tCenhQWDgzU1NoZ0ZrUk5LLWYybHciLCJ0eXAiOiJzcGVuZGdhdGUtcmVjZWlwdCtqd3QifQ.eyJ2IjoxLCJraW5kIjoiZGVjaXNpb24iLCJpc3MiOiJzcGVuZGdhdGUvN2hxMm05eDRjMXZkOGt0YSIsInNlcSI6MTAsImlhdCI6MTc4MDMxNTIwMCwiYnkiOiJrZXlfcjJ3OG41ZTBqYjZ0M2Z5YyIsImRlY2lzaW9uIjoiZGVueSIsInJlYXNvbnMiOlsiZGFpbHlfY2FwX2V4Y2VlZGVkIl0sImNyZWRlbnRpYWxfaWQiOiJjcmVkX3g0OHlhOWgyczZnMXpxN20iLCJhbW91bnQiOiIxLjAwIiwiY3VycmVuY3kiOiJVU0QiLCJkb21haW4iOiJhcGkuZXhhbXBsZS5jb20iLCJwb2xpY3lfdmVyc2lvbiI6MSwidXJsX3NoYTI1NiI6ImZjZDY2ZmRlMDc2MGQwODAwNGYwZjc5MWVmNDc1OTRmYjQ0MjI2MTk4MTY3NTE4M2VjN2Y4MzU0OTMyNjI5ZTkiLCJpZGVtcG90ZW5jeV9rZXkiOm51bGwsInJldHJ5X2F0IjoxNzgwNDAxNjYwfQ.rgiEod24Gp8Q2aPDIh1aHW_R5fVonVMDul2bIRF4qScdty1QShap-PCWra5SSIabRcmKSO4KuC01Y6iZ2NOpBg
                    receipt_id: rcpt_7hq2m9x4c1vd8kta_10
                    amount: '1.00'
                    currency: USD
                    domain: api.example.com
                    policy_version: 1
                    remaining: '0.00'
                    retry_at: '2026-06-02T12:01:00Z'
                    expires_at: null
                    replayed: false
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              examples:
                problem:
                  value:
                    type: urn:spendgate:problem:invalid_request
                    title: Invalid request
                    status: 422
                    detail: 'amount: must be more than zero'
                    code: invalid_request
                    errors:
                    - field: amount
                      message: must be more than zero
        '429':
          description: This credential has reached a limit on denials, leases or live runs.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/check_spend:
    post:
      tags:
      - Spending
      summary: Check Spend
      description: 'A dry run: what would stand in this purchase''s way now. It is not permission to pay.'
      operationId: check_spend
      parameters:
      - name: idempotency-key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Idempotency-Key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SpendRequest'
            examples:
              by_url:
                value:
                  url: https://api.example.com/search
                  amount: '1.00'
                  currency: USD
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SpendCheck'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/budget:
    get:
      tags:
      - Spending
      summary: Get Budget
      description: The calling agent's policy, state and what it has left.
      operationId: get_budget
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Budget'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/approvals/{approval_id}:
    get:
      tags:
      - Approvals
      summary: Get Approval
      description: One request. An agent can read its own, and must ask to spend again once it is approved.
      operationId: get_approval
      parameters:
      - name: approval_id
        in: path
        required: true
        schema:
          type: string
          title: Approval Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approval'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
      - agent
  /v1/approvals:
    get:
      tags:
      - Approvals
      summary: List Approvals
      description: Requests for approval, newest first.
      operationId: list_approvals
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: pending
        in: query
        required: false
        schema:
          type: boolean
          description: Only those that wait for an answer.
          default: true
          title: Pending
        description: Only those that wait for an answer.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Approval_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/approvals/{approval_id}/approve:
    post:
      tags:
      - Approvals
      summary: Approve Spend
      description: Approve these exact terms, once. Caps and stops still apply.
      operationId: approve_spend
      parameters:
      - name: approval_id
        in: path
        required: true
        schema:
          type: string
          title: Approval Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approval'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/approvals/{approval_id}/reject:
    post:
      tags:
      - Approvals
      summary: Reject Spend
      description: Reject a request, or withdraw an approval that has not been used.
      operationId: reject_spend
      parameters:
      - name: approval_id
        in: path
        required: true
        schema:
          type: string
          title: Approval Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approval'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - operator
  /v1/decisions/{receipt_id}/release:
    post:
      tags:
      - Approvals
      summary: Release Spend
      description: Give back all or part of an allow that was not paid. A repeat writes nothing.
      operationId: release_spend
      parameters:
      - name: receipt_id
        in: path
        required: true
        schema:
          type: string
          title: Receipt Id
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/ReleaseInput'
              - type: 'null'
              title: Body
            examples:
              part:
                value:
                  amount: '0.40'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Release'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/settlements:
    post:
      tags:
      - x402
      summary: Report Settlement
      description: Record what the seller said of a payment. A repeat writes nothing and returns the first.
      operationId: report_settlement
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SettlementInput'
            examples:
              settled:
                value:
                  receipt_id: rcpt_7hq2m9x4c1vd8kta_5
                  success: true
                  transaction: '0x9c4e'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Settlement'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/collectable:
    get:
      tags:
      - x402
      summary: Get Collectable
      description: What sellers could still collect of all that was allowed. An agent sees only its own.
      operationId: get_collectable
      parameters:
      - name: credential
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Credential
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Collectable'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
      - agent
  /v1/assets:
    get:
      tags:
      - x402
      summary: List Assets
      description: 'The tokens that the gate can value: the account''s own, then the built-in ones.'
      operationId: list_assets
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Asset_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
      - agent
    put:
      tags:
      - x402
      summary: Set Asset
      description: Add a token to the account's table, or correct one that was added.
      operationId: set_asset
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AssetInput'
            examples:
              an_18_decimal_dollar:
                value:
                  network: eip155:56
                  asset: '0x55d398326f99059fF775485246999027B3197955'
                  currency: USD
                  decimals: 18
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Asset'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/assets/remove:
    post:
      tags:
      - x402
      summary: Remove Asset
      description: Take an added token off the table. Payments in it are denied from then on.
      operationId: remove_asset
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AssetName'
            examples:
              by_address:
                value:
                  network: eip155:56
                  asset: '0x55d398326f99059fF775485246999027B3197955'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Asset'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/credentials:
    post:
      tags:
      - Credentials
      summary: Issue Agent Credential
      description: Make a credential and its first key. Until it has a policy, it is denied everything.
      operationId: issue_agent_credential
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CredentialInput'
            examples:
              with_a_policy:
                value:
                  name: shopper
                  policy:
                    currency: USD
                    per_tx_max_minor: 100
                    daily_max_minor: 500
                    allowed_domains:
                    - api.example.com
              without_a_policy:
                value:
                  name: shopper
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedCredential'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
    get:
      tags:
      - Credentials
      summary: List Credentials
      description: The account's agents, oldest first, each with its id, state, policy and spending.
      operationId: list_credentials
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Credential_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/credentials/{id}:
    get:
      tags:
      - Credentials
      summary: Get Credential
      description: One credential, with its budget.
      operationId: get_credential
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Credential'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/credentials/{id}/policy:
    put:
      tags:
      - Credentials
      summary: Set Spend Policy
      description: Replace the whole policy with a new version. No total is reset.
      operationId: set_spend_policy
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicyInput'
            examples:
              any_24_hours:
                value:
                  currency: USD
                  per_tx_max_minor: 100
                  daily_max_minor: 500
                  allowed_domains:
                  - api.example.com
              with_further_rules:
                value:
                  currency: USD
                  per_tx_max_minor: 100
                  daily_max_minor: 500
                  allowed_domains:
                  - api.example.com
                  limits:
                  - window: 1h
                    max_count: 100
                    per_domain: true
                  repeat_brake:
                    count: 3
                    window: 10m
                  approval_above: '0.50'
              calendar_day:
                value:
                  currency: USD
                  per_tx_max_minor: 100
                  daily_max_minor: 500
                  allowed_domains:
                  - '*.example.com'
                  timezone: Asia/Tokyo
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
    patch:
      tags:
      - Credentials
      summary: Change Spend Policy
      description: Make a new version that differs only in the named fields.
      operationId: change_spend_policy
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicyChange'
            examples:
              raise_the_daily_cap:
                value:
                  daily_max: '10'
                  expected_version: 1
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
    get:
      tags:
      - Credentials
      summary: Get Spend Policy
      description: The policy in force.
      operationId: get_spend_policy
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/credentials/{id}/policy/versions/{version}:
    get:
      tags:
      - Credentials
      summary: Get Policy Version
      description: One version of the policy, counted from 1.
      operationId: get_policy_version
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      - name: version
        in: path
        required: true
        schema:
          type: integer
          title: Version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/credentials/{id}/policy/versions:
    get:
      tags:
      - Credentials
      summary: List Policy Versions
      description: Every version of the policy, oldest first.
      operationId: list_policy_versions
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_PolicyVersion_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/account/policy:
    get:
      tags:
      - Account policy
      summary: Get Account Policy
      description: The policy in force.
      operationId: get_account_policy
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountPolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
    put:
      tags:
      - Account policy
      summary: Set Account Policy
      description: Replace the whole policy with a new version. One with only a currency limits nothing.
      operationId: set_account_policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AccountPolicyChange'
            examples:
              a_shared_cap:
                value:
                  currency: USD
                  daily_max: '50'
                  limits:
                  - window: month
                    max: 500
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountPolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
    patch:
      tags:
      - Account policy
      summary: Change Account Policy
      description: Make a new version that differs only in the named fields.
      operationId: change_account_policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AccountPolicyChange'
            examples:
              a_shared_cap:
                value:
                  currency: USD
                  daily_max: '50'
                  limits:
                  - window: month
                    max: 500
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountPolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/account/policy/versions/{version}:
    get:
      tags:
      - Account policy
      summary: Get Account Policy Version
      description: One version of the policy, counted from 1.
      operationId: get_account_policy_version
      parameters:
      - name: version
        in: path
        required: true
        schema:
          type: integer
          title: Version
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AccountPolicyVersion'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/account/policy/versions:
    get:
      tags:
      - Account policy
      summary: List Account Policy Versions
      description: Every version of the policy, oldest first.
      operationId: list_account_policy_versions
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AccountPolicyVersion_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/account:
    get:
      tags:
      - Stops
      summary: Get Account
      description: The account's state, and the size and time of its ledger.
      operationId: get_account
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/account/freeze:
    post:
      tags:
      - Stops
      summary: Freeze Account
      description: Once this has returned, no later request of any of the account's agents is allowed.
      operationId: freeze_account
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/StopInput'
              - type: 'null'
              title: Body
            examples:
              with_a_reason:
                value:
                  reason: The agent is looping.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StopReply'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - operator
  /v1/account/unfreeze:
    post:
      tags:
      - Stops
      summary: Unfreeze Account
      description: Lift the account's freeze. Credentials that were frozen one by one stay so.
      operationId: unfreeze_account
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/StopInput'
              - type: 'null'
              title: Body
            examples:
              with_a_reason:
                value:
                  reason: The loop is fixed.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StopReply'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/credentials/{id}/freeze:
    post:
      tags:
      - Stops
      summary: Freeze Agent
      description: Stop one credential. An agent may freeze its own.
      operationId: freeze_agent
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/StopInput'
              - type: 'null'
              title: Body
            examples:
              with_a_reason:
                value:
                  reason: The agent is looping.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StopReply'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - agent
      - operator
  /v1/credentials/{id}/unfreeze:
    post:
      tags:
      - Stops
      summary: Unfreeze Agent
      description: Lift one credential's freeze.
      operationId: unfreeze_agent
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/StopInput'
              - type: 'null'
              title: Body
            examples:
              with_a_reason:
                value:
                  reason: The loop is fixed.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StopReply'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/credentials/{id}/revoke:
    post:
      tags:
      - Stops
      summary: Revoke Agent
      description: Stop one credential for ever. Its keys still get signed denies.
      operationId: revoke_agent
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/StopInput'
              - type: 'null'
              title: Body
            examples:
              with_a_reason:
                value:
                  reason: Its key was pasted into a ticket.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StopReply'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - operator
  /v1/keys:
    post:
      tags:
      - Keys
      summary: Issue Key
      description: Make a key of any role. Its secret is shown once and stored hashed.
      operationId: issue_key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyInput'
            examples:
              responder:
                value:
                  role: responder
                  label: on-call phone
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedKey'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
    get:
      tags:
      - Keys
      summary: List Keys
      description: Every key of the account, revoked ones included, oldest first.
      operationId: list_keys
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Key_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/keys/{key_id}/rotate:
    post:
      tags:
      - Keys
      summary: Rotate Key
      description: Replace a key. The old one stops working at once; an agent keeps its policy and totals.
      operationId: rotate_key
      parameters:
      - name: key_id
        in: path
        required: true
        schema:
          type: string
          title: Key Id
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedKey'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/keys/{key_id}/revoke:
    post:
      tags:
      - Keys
      summary: Revoke Key
      description: End a key. The account's last owner key can only be rotated.
      operationId: revoke_key
      parameters:
      - name: key_id
        in: path
        required: true
        schema:
          type: string
          title: Key Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - operator
  /v1/console/links:
    post:
      tags:
      - Keys
      summary: Make Console Link
      description: A one-time link that signs a browser in to the console as the calling key.
      operationId: make_console_link
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConsoleLink'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/operator/accounts:
    get:
      tags:
      - Operator
      summary: List Accounts
      description: Every account on the gate.
      operationId: list_accounts
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AccountSummary_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - operator
    post:
      tags:
      - Operator
      summary: Create Account
      description: Make an account, with its own ledger. Returns its first owner key.
      operationId: create_account
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AccountInput'
            examples:
              by_name:
                value:
                  name: research
        required: true
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedKey'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - operator
  /v1/operator/accounts/{name}/owner_key:
    post:
      tags:
      - Operator
      summary: Replace Owner Key
      description: Revoke all of an account's owner keys, and issue a new one.
      operationId: replace_owner_key
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedKey'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - operator
  /v1/operator/signing_key/rotate:
    post:
      tags:
      - Operator
      summary: Rotate Signing Key
      description: Replace the signing key. The old one names the new in every ledger and in the key set.
      operationId: rotate_signing_key
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeySet'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - operator
  /v1/runs:
    post:
      tags:
      - Runs
      summary: Start Run
      description: Record that a run begins. Under a freeze or a revocation it must not.
      operationId: start_run
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RunInput'
            examples:
              nightly:
                value:
                  label: nightly
                  remote_control: true
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Orders'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: This credential has reached a limit on denials, leases or live runs.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
    get:
      tags:
      - Runs
      summary: List Runs
      description: The account's latest 100,000 runs, newest first.
      operationId: list_runs
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: live
        in: query
        required: false
        schema:
          type: boolean
          description: Only those that have not ended.
          default: false
          title: Live
        description: Only those that have not ended.
      - name: credential
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Credential
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Run_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/runs/{run_id}/report:
    post:
      tags:
      - Runs
      summary: Report Run
      description: Say that the run is alive, what it has used, or how it ended.
      operationId: report_run
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RunReport'
            examples:
              under_way:
                value:
                  usage:
                    model_calls: 12
                    input_tokens: 48000
                    cost_usd: '0.31'
              at_a_limit:
                value:
                  tripped: guard_max_runtime
                  ended: canceled
                  exit_code: 124
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Orders'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/runs/{run_id}/pause:
    post:
      tags:
      - Runs
      summary: Pause Run
      description: Hold the run's new model calls and checkpoints.
      operationId: pause_run
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - operator
  /v1/runs/{run_id}/resume:
    post:
      tags:
      - Runs
      summary: Resume Run
      description: Lift a pause.
      operationId: resume_run
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/runs/{run_id}/stop:
    post:
      tags:
      - Runs
      summary: Stop Run
      description: End the run and its whole process tree.
      operationId: stop_run
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - operator
  /v1/runs/{run_id}:
    get:
      tags:
      - Runs
      summary: Get Run
      description: One run, with its usage and signals.
      operationId: get_run
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/runs/{run_id}/orders:
    get:
      tags:
      - Runs
      summary: Get Run Orders
      description: What the run must do. With `seen` and `wait_s`, the answer waits for a change.
      operationId: get_run_orders
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      - name: seen
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - run
            - pause
            - stop
            type: string
          - type: 'null'
          description: Wait while the order is still this.
          title: Seen
        description: Wait while the order is still this.
      - name: wait_s
        in: query
        required: false
        schema:
          type: number
          maximum: 25
          minimum: 0
          default: 0
          title: Wait S
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Orders'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/runs/{run_id}/leases:
    post:
      tags:
      - Runs
      summary: Take Lease
      description: Draw on the credential's daily cap on model costs.
      operationId: take_lease
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LeaseInput'
            examples:
              for_a_few_calls:
                value:
                  at_least: '0.05'
                  up_to: '0.25'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Lease'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: This credential has reached a limit on denials, leases or live runs.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/runs/{run_id}/leases/{lease_id}/close:
    post:
      tags:
      - Runs
      summary: Close Lease
      description: Say what was used of a lease, and give back the rest. A repeat writes nothing.
      operationId: close_lease
      parameters:
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      - name: lease_id
        in: path
        required: true
        schema:
          type: integer
          title: Lease Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LeaseUse'
            examples:
              partly_used:
                value:
                  used: '0.04'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClosedLease'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - agent
  /v1/alerts/destinations:
    get:
      tags:
      - Alerts
      summary: List Alert Destinations
      description: Where alerts go.
      operationId: list_alert_destinations
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Destination_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
    post:
      tags:
      - Alerts
      summary: Add Alert Destination
      description: Send every alert from now on to this address, as a Standard Webhook.
      operationId: add_alert_destination
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DestinationInput'
            examples:
              a_webhook:
                value:
                  url: https://hooks.example.com/spendgate
        required: true
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedDestination'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/alerts/destinations/{destination_id}:
    delete:
      tags:
      - Alerts
      summary: Remove Alert Destination
      description: Forget a destination, and give up the alerts that still wait for it.
      operationId: remove_alert_destination
      parameters:
      - name: destination_id
        in: path
        required: true
        schema:
          type: string
          title: Destination Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Destination'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/alerts/destinations/{destination_id}/test:
    post:
      tags:
      - Alerts
      summary: Send Test Alert
      description: Queue a harmless alert for one destination.
      operationId: send_test_alert
      parameters:
      - name: destination_id
        in: path
        required: true
        schema:
          type: string
          title: Destination Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/alerts/deliveries:
    get:
      tags:
      - Alerts
      summary: List Alert Deliveries
      description: The latest 10,000 alerts and what became of each, newest first.
      operationId: list_alert_deliveries
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
  /v1/ledger/entries:
    get:
      tags:
      - Ledger
      summary: List Ledger Entries
      description: The signed entries, in order.
      operationId: list_ledger_entries
      parameters:
      - name: start
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          exclusiveMaximum: 9223372036854775808
          default: 0
          title: Start
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 1000
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Entries'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/decisions:
    get:
      tags:
      - Ledger
      summary: List Decisions
      description: Past decisions, filtered by credential, outcome and time.
      operationId: list_decisions
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 2000
          minimum: 1
          default: 100
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 9223372036854775808
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: credential
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          description: A credential's id or name.
          title: Credential
        description: A credential's id or name.
      - name: outcome
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - allow
            - deny
            type: string
          - type: 'null'
          title: Outcome
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Decisions at or after this time.
          title: Since
        description: Decisions at or after this time.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Decisions before this time.
          title: Until
        description: Decisions before this time.
      - name: order
        in: query
        required: false
        schema:
          enum:
          - newest
          - oldest
          type: string
          description: Which come first. The cursor is the `seq` at which the page starts.
          default: newest
          title: Order
        description: Which come first. The cursor is the `seq` at which the page starts.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Decision_'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/decisions/{receipt_id}:
    get:
      tags:
      - Ledger
      summary: Get Decision
      description: One past decision.
      operationId: get_decision
      parameters:
      - name: receipt_id
        in: path
        required: true
        schema:
          type: string
          title: Receipt Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Decision'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/ledger/entries/{seq}/text:
    delete:
      tags:
      - Ledger
      summary: Erase Entry Text
      description: Erase the path, memo, reason or label that is kept beside an entry. The entry stays.
      operationId: erase_entry_text
      parameters:
      - name: seq
        in: path
        required: true
        schema:
          type: integer
          title: Seq
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
  /v1/ledger/checkpoint:
    get:
      tags:
      - Ledger
      summary: Get Checkpoint
      description: The size and root of the ledger, over every committed entry, as a C2SP signed note.
      operationId: get_checkpoint
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/ledger/proofs/inclusion:
    get:
      tags:
      - Ledger
      summary: Prove Inclusion
      description: A proof that an entry is in the ledger.
      operationId: prove_inclusion
      parameters:
      - name: size
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
          - type: 'null'
          description: The size of the tree to prove against. By default it is the whole ledger.
          title: Size
        description: The size of the tree to prove against. By default it is the whole ledger.
      - name: seq
        in: query
        required: true
        schema:
          type: integer
          minimum: 0
          examples:
          - 0
          title: Seq
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InclusionProof'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/ledger/proofs/consistency:
    get:
      tags:
      - Ledger
      summary: Prove Consistency
      description: A proof that the ledger extends its first `old_size` entries.
      operationId: prove_consistency
      parameters:
      - name: size
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 1
          - type: 'null'
          description: The size of the tree to prove against. By default it is the whole ledger.
          title: Size
        description: The size of the tree to prove against. By default it is the whole ledger.
      - name: old_size
        in: query
        required: true
        schema:
          type: integer
          minimum: 1
          examples:
          - 1
          title: Old Size
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ConsistencyProof'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/credentials/{id}/policy/backtest:
    post:
      tags:
      - Backtests
      summary: Backtest Spend Policy
      description: Which past decisions a change to the policy would have changed. It records nothing.
      operationId: backtest_spend_policy
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: The credential's id or name.
          examples:
          - shopper
          title: Id
        description: The credential's id or name.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BacktestInput'
            examples:
              a_lower_cap:
                value:
                  change:
                    daily_max: '2'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Backtest'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: This account has no such object.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /v1/account/policy/backtest:
    post:
      tags:
      - Backtests
      summary: Backtest Account Policy
      description: Which past decisions a change to the policy would have changed. It records nothing.
      operationId: backtest_account_policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AccountBacktestInput'
            examples:
              a_shared_cap:
                value:
                  change:
                    currency: USD
                    daily_max: '50'
                    limits:
                    - window: month
                      max: 500
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Backtest'
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: The request conflicts with the current state.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /metrics:
    get:
      tags:
      - Ledger
      summary: Get Metrics
      description: The calling key's account, in Prometheus's text format. Every replica says the same.
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
        '400':
          description: The body is not JSON, or a header is given twice.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: The key is missing, unknown or revoked.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: The key's role may not do this.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is over 256 KiB.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: A field is wrong. Nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - key: []
      x-roles:
      - owner
      - responder
      - auditor
  /.well-known/jwks.json:
    get:
      tags:
      - Public
      summary: Get Key Set
      description: The public keys that verify receipts, entries and checkpoints. The first is in use.
      operationId: get_key_set
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeySet'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /healthz:
    get:
      tags:
      - Public
      summary: Check Health
      description: This process is up, and its writer answers.
      operationId: check_health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /readyz:
    get:
      tags:
      - Public
      summary: Check Ready
      description: The gate holds its signing key, and its database answers and takes writes.
      operationId: check_ready
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: The gate is overloaded, its disk is full, or it could not confirm the request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    Account:
      properties:
        name:
          type: string
          title: Name
        origin:
          type: string
          title: Origin
          description: 'The name of its ledger: every entry''s `iss`.'
        state:
          type: string
          enum:
          - active
          - frozen
          title: State
        stop:
          anyOf:
          - $ref: '#/components/schemas/Stop'
          - type: 'null'
        policy_version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Policy Version
          description: Of the policy that all its credentials share.
        usage:
          items:
            $ref: '#/components/schemas/Usage'
          type: array
          title: Usage
          description: Each of that policy's limits that is not by domain.
        ledger_size:
          type: integer
          title: Ledger Size
        ledger_time:
          type: string
          format: date-time
          title: Ledger Time
          description: The time on which windows run. It never goes backwards.
        clock_behind_s:
          type: integer
          title: Clock Behind S
          description: How far the host's clock is behind ledger time, because it was set back.
      type: object
      required:
      - name
      - origin
      - state
      - stop
      - policy_version
      - usage
      - ledger_size
      - ledger_time
      - clock_behind_s
      title: Account
    AccountBacktestInput:
      properties:
        since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Since
          description: When the draft would have taken force. By default, when the version now in force
            did.
        change:
          $ref: '#/components/schemas/AccountPolicyChange'
      additionalProperties: false
      type: object
      required:
      - change
      title: AccountBacktestInput
    AccountInput:
      properties:
        name:
          type: string
          maxLength: 64
          minLength: 1
          title: Name
          examples:
          - research
      additionalProperties: false
      type: object
      required:
      - name
      title: AccountInput
    AccountPolicy:
      properties:
        currency:
          type: string
          title: Currency
        daily_max:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Daily Max
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
        limits:
          anyOf:
          - items:
              $ref: '#/components/schemas/Limit'
            type: array
          - type: 'null'
          title: Limits
        blocked_domains:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Blocked Domains
      type: object
      required:
      - currency
      title: AccountPolicy
      description: In the normal form that the ledger records. It is also valid as input.
    AccountPolicyChange:
      properties:
        currency:
          anyOf:
          - type: string
            maxLength: 16
            examples:
            - USD
          - type: 'null'
          title: Currency
          description: ISO 4217. A credential keeps its first currency.
        daily_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Daily Max
          description: The most that a day's purchases may cost, in major units.
        daily_max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Daily Max Minor
          description: The same in minor units (cents). Give one of the two.
        timezone:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Timezone
          description: With an IANA zone, a day is the calendar day there; without, it is any 24 hours.
        limits:
          anyOf:
          - items:
              $ref: '#/components/schemas/LimitInput'
            type: array
            maxItems: 20
          - type: 'null'
          title: Limits
          description: Further limits. Each counts what was spent before it was set.
        blocked_domains:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Blocked Domains
          description: Denied even if allowed. Written as allowed domains are.
        expected_version:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Expected Version
          description: 'Refuse the change unless this is the current version (0: no policy yet).'
      additionalProperties: false
      type: object
      title: AccountPolicyChange
      description: Limits that all of an account's credentials share. A first one needs a currency.
      examples:
      - currency: USD
        daily_max: '50'
    AccountPolicyVersion:
      properties:
        version:
          type: integer
          title: Version
        created_at:
          type: string
          format: date-time
          title: Created At
        created_by:
          type: string
          title: Created By
          description: The id of the key that set it.
        policy:
          $ref: '#/components/schemas/AccountPolicy'
      type: object
      required:
      - version
      - created_at
      - created_by
      - policy
      title: AccountPolicyVersion
    AccountSummary:
      properties:
        name:
          type: string
          title: Name
        origin:
          type: string
          title: Origin
        ledger_size:
          type: integer
          title: Ledger Size
      type: object
      required:
      - name
      - origin
      - ledger_size
      title: AccountSummary
    AddedDestination:
      properties:
        destination_id:
          type: string
          title: Destination Id
        host:
          type: string
          title: Host
          description: The rest of the address may be a secret, and is not shown.
        format:
          type: string
          enum:
          - standard
          - slack
          title: Format
        created_at:
          type: string
          format: date-time
          title: Created At
        secret:
          type: string
          title: Secret
          description: For checking signatures. It is shown this once.
      type: object
      required:
      - destination_id
      - host
      - format
      - created_at
      - secret
      title: AddedDestination
    Approval:
      properties:
        approval_id:
          type: string
          title: Approval Id
        state:
          type: string
          enum:
          - pending
          - approved
          - rejected
          - used
          - expired
          - superseded
          title: State
          description: '`superseded`: it is over, and the same purchase has been asked for since.'
        credential_id:
          type: string
          title: Credential Id
        credential_name:
          type: string
          title: Credential Name
        amount:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Amount
          examples:
          - '1.00'
        currency:
          type: string
          title: Currency
        domain:
          type: string
          title: Domain
        x402:
          anyOf:
          - $ref: '#/components/schemas/Terms'
          - type: 'null'
        path:
          anyOf:
          - type: string
          - type: 'null'
          title: Path
          description: Null once erased, and to auditors.
        memo:
          anyOf:
          - type: string
          - type: 'null'
          title: Memo
          description: The agent's own words. Null as `path` is.
        requested_at:
          type: string
          format: date-time
          title: Requested At
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
          description: When the request or its answer runs out.
      type: object
      required:
      - approval_id
      - state
      - credential_id
      - credential_name
      - amount
      - currency
      - domain
      - x402
      - path
      - memo
      - requested_at
      - expires_at
      title: Approval
    Asset:
      properties:
        network:
          type: string
          title: Network
        asset:
          type: string
          title: Asset
        currency:
          type: string
          title: Currency
        decimals:
          type: integer
          title: Decimals
        testnet:
          type: boolean
          title: Testnet
        built_in:
          type: boolean
          title: Built In
      type: object
      required:
      - network
      - asset
      - currency
      - decimals
      - testnet
      - built_in
      title: Asset
    AssetInput:
      properties:
        network:
          type: string
          pattern: ^[!-~]{1,128}$
          title: Network
          description: CAIP-2, such as `eip155:56`, or an x402 version 1 name.
        asset:
          type: string
          pattern: ^[!-~]{1,128}$
          title: Asset
          description: The token's address.
        currency:
          type: string
          maxLength: 16
          title: Currency
          description: One whole token counts as one major unit of this currency.
          examples:
          - USD
        decimals:
          type: integer
          maximum: 36.0
          minimum: 0.0
          title: Decimals
          description: 'Check this on the chain: one too many makes every price look ten times smaller.'
        testnet:
          type: boolean
          title: Testnet
          default: false
      additionalProperties: false
      type: object
      required:
      - network
      - asset
      - currency
      - decimals
      title: AssetInput
    AssetName:
      properties:
        network:
          type: string
          pattern: ^[!-~]{1,128}$
          title: Network
          description: CAIP-2, such as `eip155:56`, or an x402 version 1 name.
        asset:
          type: string
          pattern: ^[!-~]{1,128}$
          title: Asset
          description: The token's address.
      additionalProperties: false
      type: object
      required:
      - network
      - asset
      title: AssetName
    Backtest:
      properties:
        since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Since
          description: When the draft took force in the replay.
        decisions:
          type: integer
          title: Decisions
          description: How many of its own it judged again.
        newly_denied:
          $ref: '#/components/schemas/Tally'
        newly_allowed:
          $ref: '#/components/schemas/Tally'
        changes:
          items:
            $ref: '#/components/schemas/ChangedDecision'
          type: array
          title: Changes
          description: The first 1,000, oldest first.
      type: object
      required:
      - since
      - decisions
      - newly_denied
      - newly_allowed
      - changes
      title: Backtest
    BacktestInput:
      properties:
        since:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Since
          description: When the draft would have taken force. By default, when the version now in force
            did.
        change:
          $ref: '#/components/schemas/PolicyChange'
          description: How the draft differs from the policy in force.
      additionalProperties: false
      type: object
      required:
      - change
      title: BacktestInput
    Brake:
      properties:
        count:
          type: integer
          title: Count
        window:
          type: string
          title: Window
      type: object
      required:
      - count
      - window
      title: Brake
    BrakeInput:
      properties:
        count:
          type: integer
          maximum: 500.0
          minimum: 1.0
          title: Count
        window:
          type: string
          maxLength: 16
          title: Window
          description: Rolling, from `1m` to `31d`.
          examples:
          - 10m
      additionalProperties: false
      type: object
      required:
      - count
      - window
      title: BrakeInput
    Budget:
      properties:
        credential_id:
          type: string
          title: Credential Id
        name:
          type: string
          title: Name
        state:
          type: string
          enum:
          - active
          - frozen
          - revoked
          title: State
          description: Frozen while either the credential or its account is.
        policy:
          anyOf:
          - $ref: '#/components/schemas/Policy'
          - type: 'null'
        policy_version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Policy Version
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        spent:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Spent
          description: What counts against the daily cap now.
        remaining:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Remaining
          description: What the tightest running cap has left.
        usage:
          items:
            $ref: '#/components/schemas/Usage'
          type: array
          title: Usage
          description: Each of its own limits that is not by domain.
        model_usage:
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
          description: Of the daily cap on model costs, if it has one.
      type: object
      required:
      - credential_id
      - name
      - state
      - policy
      - policy_version
      - currency
      - spent
      - remaining
      - usage
      - model_usage
      title: Budget
    ChangedDecision:
      properties:
        seq:
          type: integer
          title: Seq
        decided_at:
          type: string
          format: date-time
          title: Decided At
        credential_name:
          type: string
          title: Credential Name
        domain:
          type: string
          title: Domain
        amount:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Amount
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        would_be:
          type: string
          enum:
          - allow
          - deny
          title: Would Be
        reasons:
          items:
            type: string
          type: array
          title: Reasons
          description: Why it would be denied, or else why it was.
      type: object
      required:
      - seq
      - decided_at
      - credential_name
      - domain
      - amount
      - currency
      - would_be
      - reasons
      title: ChangedDecision
    ClosedLease:
      properties:
        changed:
          type: boolean
          title: Changed
          description: False if it was closed already, and nothing was written.
      type: object
      required:
      - changed
      title: ClosedLease
    Collectable:
      properties:
        amounts:
          additionalProperties:
            type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          type: object
          title: Amounts
          description: 'By currency: allows whose receipt or signature is still valid, less those reported
            settled.'
      type: object
      required:
      - amounts
      title: Collectable
    ConsistencyProof:
      properties:
        size:
          type: integer
          title: Size
        hashes:
          items:
            type: string
          type: array
          title: Hashes
          description: In standard base64 and in the order of RFC 9162.
        checkpoint:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkpoint
          description: The signed checkpoint at `size`; null if the query named a size.
        old_size:
          type: integer
          title: Old Size
      type: object
      required:
      - size
      - hashes
      - checkpoint
      - old_size
      title: ConsistencyProof
    ConsoleLink:
      properties:
        path:
          type: string
          title: Path
          description: It signs one browser in as the calling key, once.
        expires_at:
          type: string
          format: date-time
          title: Expires At
      type: object
      required:
      - path
      - expires_at
      title: ConsoleLink
    Credential:
      properties:
        credential_id:
          type: string
          title: Credential Id
        name:
          type: string
          title: Name
        state:
          type: string
          enum:
          - active
          - frozen
          - revoked
          title: State
          description: Frozen while either the credential or its account is.
        policy:
          anyOf:
          - $ref: '#/components/schemas/Policy'
          - type: 'null'
        policy_version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Policy Version
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        spent:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Spent
          description: What counts against the daily cap now.
        remaining:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Remaining
          description: What the tightest running cap has left.
        usage:
          items:
            $ref: '#/components/schemas/Usage'
          type: array
          title: Usage
          description: Each of its own limits that is not by domain.
        model_usage:
          anyOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
          description: Of the daily cap on model costs, if it has one.
        created_at:
          type: string
          format: date-time
          title: Created At
        stop:
          anyOf:
          - $ref: '#/components/schemas/Stop'
          - type: 'null'
          description: The credential's own freeze or revocation.
      type: object
      required:
      - credential_id
      - name
      - state
      - policy
      - policy_version
      - currency
      - spent
      - remaining
      - usage
      - model_usage
      - created_at
      - stop
      title: Credential
      description: An agent's identity. Its policy and totals outlive any one key.
    CredentialInput:
      properties:
        name:
          type: string
          maxLength: 64
          minLength: 1
          title: Name
        policy:
          anyOf:
          - $ref: '#/components/schemas/PolicyChange'
          - type: 'null'
          description: A whole first policy. If it is refused, no credential is made.
      additionalProperties: false
      type: object
      required:
      - name
      title: CredentialInput
      examples:
      - name: shopper
    Decision:
      properties:
        decision:
          type: string
          enum:
          - allow
          - deny
          title: Decision
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Reasons
          description: Every reason to deny; empty on an allow.
        receipt:
          type: string
          title: Receipt
          description: The signed ledger entry, a compact JWS. Only what it says is signed.
        receipt_id:
          type: string
          title: Receipt Id
        amount:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Amount
          description: Null where x402 terms cannot be valued.
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        domain:
          type: string
          title: Domain
        policy_version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Policy Version
        remaining:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Remaining
          description: What the tightest running cap has left after this decision; null without a policy.
        retry_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Retry At
          description: The earliest time that a denied request could pass; null if waiting will not help.
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
          description: An allow covers one payment, made before this time.
        replayed:
          type: boolean
          title: Replayed
          description: Whether this repeats the answer to an earlier request with the same idempotency
            key.
        approval_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Approval Id
          description: The request for approval that this deny waits on, or that this allow used.
        seq:
          type: integer
          title: Seq
        decided_at:
          type: string
          format: date-time
          title: Decided At
        credential_id:
          type: string
          title: Credential Id
        credential_name:
          type: string
          title: Credential Name
        x402:
          anyOf:
          - $ref: '#/components/schemas/Terms'
          - type: 'null'
        testnet:
          type: boolean
          title: Testnet
        settlement:
          anyOf:
          - $ref: '#/components/schemas/Settlement'
          - type: 'null'
        released:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Released
          description: What an owner gave back of this allow.
        path:
          anyOf:
          - type: string
          - type: 'null'
          title: Path
          description: Null once erased, and to auditors.
        memo:
          anyOf:
          - type: string
          - type: 'null'
          title: Memo
          description: Null once erased, and to auditors.
      type: object
      required:
      - decision
      - reasons
      - receipt
      - receipt_id
      - amount
      - currency
      - domain
      - policy_version
      - remaining
      - retry_at
      - expires_at
      - replayed
      - seq
      - decided_at
      - credential_id
      - credential_name
      - x402
      - testnet
      - settlement
      - released
      - path
      - memo
      title: Decision
      description: A past decision, as an owner reads it.
    Delivery:
      properties:
        alert_id:
          type: string
          title: Alert Id
          description: Its `webhook-id`.
        destination_id:
          type: string
          title: Destination Id
        type:
          type: string
          title: Type
          examples:
          - budget.warning
        message:
          type: string
          title: Message
        state:
          type: string
          enum:
          - pending
          - delivered
          - failed
          title: State
        created_at:
          type: string
          format: date-time
          title: Created At
        attempts:
          type: integer
          title: Attempts
        next_attempt_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Next Attempt At
        last_error:
          anyOf:
          - type: string
          - type: 'null'
          title: Last Error
      type: object
      required:
      - alert_id
      - destination_id
      - type
      - message
      - state
      - created_at
      - attempts
      - next_attempt_at
      - last_error
      title: Delivery
    Destination:
      properties:
        destination_id:
          type: string
          title: Destination Id
        host:
          type: string
          title: Host
          description: The rest of the address may be a secret, and is not shown.
        format:
          type: string
          enum:
          - standard
          - slack
          title: Format
        created_at:
          type: string
          format: date-time
          title: Created At
      type: object
      required:
      - destination_id
      - host
      - format
      - created_at
      title: Destination
    DestinationInput:
      properties:
        url:
          type: string
          maxLength: 8192
          title: Url
          description: An https address on the public internet. It stays out of the ledger.
        format:
          type: string
          enum:
          - standard
          - slack
          title: Format
          description: '`slack` suits a Slack incoming webhook.'
          default: standard
      additionalProperties: false
      type: object
      required:
      - url
      title: DestinationInput
    Entries:
      properties:
        entries:
          items:
            type: string
          type: array
          title: Entries
          description: Compact JWSs, in order. Their ASCII bytes are the Merkle tree's leaves.
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `start` of the following page; null at the end.
      type: object
      required:
      - entries
      - next
      title: Entries
    Erasure:
      properties:
        changed:
          type: boolean
          title: Changed
          description: False if the entry had no text left.
      type: object
      required:
      - changed
      title: Erasure
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
      type: object
      required:
      - status
      title: Health
    InclusionProof:
      properties:
        size:
          type: integer
          title: Size
        hashes:
          items:
            type: string
          type: array
          title: Hashes
          description: In standard base64 and in the order of RFC 9162.
        checkpoint:
          anyOf:
          - type: string
          - type: 'null'
          title: Checkpoint
          description: The signed checkpoint at `size`; null if the query named a size.
        seq:
          type: integer
          title: Seq
      type: object
      required:
      - size
      - hashes
      - checkpoint
      - seq
      title: InclusionProof
    IssuedCredential:
      properties:
        credential_id:
          type: string
          title: Credential Id
        name:
          type: string
          title: Name
        key_id:
          type: string
          title: Key Id
        key:
          type: string
          title: Key
          description: The agent's secret. It is shown this once.
      type: object
      required:
      - credential_id
      - name
      - key_id
      - key
      title: IssuedCredential
    IssuedKey:
      properties:
        key_id:
          type: string
          title: Key Id
        role:
          type: string
          enum:
          - owner
          - agent
          - auditor
          - responder
          title: Role
        credential_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Credential Id
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
        created_at:
          type: string
          format: date-time
          title: Created At
        revoked_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked At
        key:
          type: string
          title: Key
          description: The secret. It is shown this once.
      type: object
      required:
      - key_id
      - role
      - credential_id
      - label
      - created_at
      - revoked_at
      - key
      title: IssuedKey
    Key:
      properties:
        key_id:
          type: string
          title: Key Id
        role:
          type: string
          enum:
          - owner
          - agent
          - auditor
          - responder
          title: Role
        credential_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Credential Id
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
        created_at:
          type: string
          format: date-time
          title: Created At
        revoked_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked At
      type: object
      required:
      - key_id
      - role
      - credential_id
      - label
      - created_at
      - revoked_at
      title: Key
    KeyInput:
      properties:
        role:
          type: string
          enum:
          - owner
          - agent
          - auditor
          - responder
          title: Role
        credential_id:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Credential Id
          description: 'For an agent key only: the credential''s id or name.'
        label:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Label
          description: A note for the owner. It stays out of the ledger.
      additionalProperties: false
      type: object
      required:
      - role
      title: KeyInput
      examples:
      - label: on-call phone
        role: responder
    KeySet:
      properties:
        keys:
          items:
            $ref: '#/components/schemas/PublicKey'
          type: array
          title: Keys
      type: object
      required:
      - keys
      title: KeySet
    Lease:
      properties:
        lease_id:
          type: integer
          title: Lease Id
        amount:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Amount
          examples:
          - '1.00'
        valid_for_s:
          type: integer
          title: Valid For S
          description: No call may start on it after this long.
      type: object
      required:
      - lease_id
      - amount
      - valid_for_s
      title: Lease
      description: Part of the daily cap on model costs. It counts in full until it is closed.
    LeaseInput:
      properties:
        at_least:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          title: At Least
          description: In US dollars.
        up_to:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Up To
          description: More, if the cap has plenty left.
      additionalProperties: false
      type: object
      required:
      - at_least
      title: LeaseInput
    LeaseUse:
      properties:
        used:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          title: Used
          description: In US dollars. It may be more than was leased.
      additionalProperties: false
      type: object
      required:
      - used
      title: LeaseUse
    Limit:
      properties:
        window:
          type: string
          title: Window
        max:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Max
        max_count:
          anyOf:
          - type: integer
          - type: 'null'
          title: Max Count
        per_domain:
          type: boolean
          title: Per Domain
          default: false
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
      type: object
      required:
      - window
      title: Limit
    LimitInput:
      properties:
        window:
          type: string
          maxLength: 16
          title: Window
          description: A rolling window from `1m` to `31d` (in s, m, h or d); the calendar `day`, `week`
            or `month`; or `lifetime`.
          examples:
          - 7d
        max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Max
          description: In major units (dollars).
        max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Max Minor
          description: The same in minor units.
        max_count:
          anyOf:
          - type: integer
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Max Count
        per_domain:
          type: boolean
          title: Per Domain
          description: Whether each domain gets this much.
          default: false
        timezone:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Timezone
          description: For a calendar window. By default the policy's, or else UTC.
      additionalProperties: false
      type: object
      required:
      - window
      title: LimitInput
      description: The most that may be spent, or the most purchases, or both, in a window.
    Orders:
      properties:
        run_id:
          type: string
          title: Run Id
        order:
          type: string
          enum:
          - run
          - pause
          - stop
          title: Order
        code:
          anyOf:
          - type: string
          - type: 'null'
          title: Code
          description: 'Why it must stop: `remote_cancel`, `account_frozen`, `credential_frozen`, `credential_revoked`
            or `key_revoked`.'
        needs_lease:
          type: boolean
          title: Needs Lease
          description: Whether the policy has a daily cap on model costs.
      type: object
      required:
      - run_id
      - order
      - code
      - needs_lease
      title: Orders
      description: What a run must do now.
    Page_AccountPolicyVersion_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/AccountPolicyVersion'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[AccountPolicyVersion]
    Page_AccountSummary_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/AccountSummary'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[AccountSummary]
    Page_Approval_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Approval'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Approval]
    Page_Asset_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Asset'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Asset]
    Page_Credential_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Credential'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Credential]
    Page_Decision_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Decision'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Decision]
    Page_Delivery_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Delivery'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Delivery]
    Page_Destination_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Destination'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Destination]
    Page_Key_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Key'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Key]
    Page_PolicyVersion_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/PolicyVersion'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[PolicyVersion]
    Page_Run_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Run'
          type: array
          title: Items
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: The `cursor` of the following page; null at the end.
      type: object
      required:
      - items
      - next
      title: Page[Run]
    Policy:
      properties:
        currency:
          type: string
          title: Currency
        daily_max:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Daily Max
          examples:
          - '1.00'
        timezone:
          anyOf:
          - type: string
          - type: 'null'
          title: Timezone
        limits:
          anyOf:
          - items:
              $ref: '#/components/schemas/Limit'
            type: array
          - type: 'null'
          title: Limits
        blocked_domains:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Blocked Domains
        per_tx_max:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Per Tx Max
          examples:
          - '1.00'
        allowed_domains:
          items:
            type: string
          type: array
          title: Allowed Domains
        allowed_payees:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Allowed Payees
        allowed_networks:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Allowed Networks
        allowed_assets:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          title: Allowed Assets
        max_validity_s:
          anyOf:
          - type: integer
          - type: 'null'
          title: Max Validity S
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
        repeat_brake:
          anyOf:
          - $ref: '#/components/schemas/Brake'
          - type: 'null'
        denial_brake:
          anyOf:
          - $ref: '#/components/schemas/Brake'
          - type: 'null'
        approval_above:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Approval Above
        approval_ttl_s:
          anyOf:
          - type: integer
          - type: 'null'
          title: Approval Ttl S
        daily_model_cost_max:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Daily Model Cost Max
      type: object
      required:
      - currency
      - daily_max
      - per_tx_max
      - allowed_domains
      title: Policy
      description: In the normal form that the ledger records. It is also valid as input.
    PolicyChange:
      properties:
        currency:
          anyOf:
          - type: string
            maxLength: 16
            examples:
            - USD
          - type: 'null'
          title: Currency
          description: ISO 4217. A credential keeps its first currency.
        daily_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Daily Max
          description: The most that a day's purchases may cost, in major units.
        daily_max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Daily Max Minor
          description: The same in minor units (cents). Give one of the two.
        timezone:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Timezone
          description: With an IANA zone, a day is the calendar day there; without, it is any 24 hours.
        limits:
          anyOf:
          - items:
              $ref: '#/components/schemas/LimitInput'
            type: array
            maxItems: 20
          - type: 'null'
          title: Limits
          description: Further limits. Each counts what was spent before it was set.
        blocked_domains:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Blocked Domains
          description: Denied even if allowed. Written as allowed domains are.
        expected_version:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Expected Version
          description: 'Refuse the change unless this is the current version (0: no policy yet).'
        per_tx_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Per Tx Max
          description: The most that one purchase may cost, in major units (dollars).
        per_tx_max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Per Tx Max Minor
          description: The same in minor units. Give one of the two.
        allowed_domains:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Domains
          description: Each is a host, `host:port`, `*.example.com` or `*`. `http://` in front allows
            plain http.
        allowed_payees:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Payees
          description: The only addresses that x402 terms may pay.
        allowed_networks:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Networks
          description: 'The only networks: CAIP-2, or names such as `base`.'
        allowed_assets:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Assets
          description: The only tokens, by address.
        max_validity_s:
          anyOf:
          - type: integer
            maximum: 31622400.0
            minimum: 0.0
          - type: 'null'
          title: Max Validity S
          description: The longest that an x402 signature may stay collectable, in seconds; 8 days if
            not set.
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
          description: From this time on, everything is denied.
        repeat_brake:
          anyOf:
          - $ref: '#/components/schemas/BrakeInput'
          - type: 'null'
          description: Allow the same purchase at most `count` times in the window.
        denial_brake:
          anyOf:
          - $ref: '#/components/schemas/BrakeInput'
          - type: 'null'
          description: Freeze the credential at `count` denials in the window.
        approval_above:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Approval Above
          description: A purchase above this needs an owner's approval.
        approval_above_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Approval Above Minor
          description: The same in minor units.
        daily_model_cost_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Daily Model Cost Max
          description: The most that a day's model calls may cost, in US dollars, over all the credential's
            supervised runs.
        approval_ttl_s:
          anyOf:
          - type: integer
            maximum: 604800.0
            minimum: 60.0
          - type: 'null'
          title: Approval Ttl S
          description: How long a request waits, and then how long its answer holds; an hour if not set.
      additionalProperties: false
      type: object
      title: PolicyChange
      description: The fields to change. The others keep their values; null removes an optional one.
      examples:
      - daily_max: '10'
    PolicyInput:
      properties:
        currency:
          type: string
          maxLength: 16
          title: Currency
          examples:
          - USD
        daily_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Daily Max
          description: The most that a day's purchases may cost, in major units.
        daily_max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Daily Max Minor
          description: The same in minor units (cents). Give one of the two.
        timezone:
          anyOf:
          - type: string
            maxLength: 64
          - type: 'null'
          title: Timezone
          description: With an IANA zone, a day is the calendar day there; without, it is any 24 hours.
        limits:
          anyOf:
          - items:
              $ref: '#/components/schemas/LimitInput'
            type: array
            maxItems: 20
          - type: 'null'
          title: Limits
          description: Further limits. Each counts what was spent before it was set.
        blocked_domains:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Blocked Domains
          description: Denied even if allowed. Written as allowed domains are.
        expected_version:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Expected Version
          description: 'Refuse the change unless this is the current version (0: no policy yet).'
        per_tx_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Per Tx Max
          description: The most that one purchase may cost, in major units (dollars).
        per_tx_max_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Per Tx Max Minor
          description: The same in minor units. Give one of the two.
        allowed_domains:
          items:
            type: string
            maxLength: 400
          type: array
          maxItems: 2000
          title: Allowed Domains
        allowed_payees:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Payees
          description: The only addresses that x402 terms may pay.
        allowed_networks:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Networks
          description: 'The only networks: CAIP-2, or names such as `base`.'
        allowed_assets:
          anyOf:
          - items:
              type: string
              maxLength: 400
            type: array
            maxItems: 2000
          - type: 'null'
          title: Allowed Assets
          description: The only tokens, by address.
        max_validity_s:
          anyOf:
          - type: integer
            maximum: 31622400.0
            minimum: 0.0
          - type: 'null'
          title: Max Validity S
          description: The longest that an x402 signature may stay collectable, in seconds; 8 days if
            not set.
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
          description: From this time on, everything is denied.
        repeat_brake:
          anyOf:
          - $ref: '#/components/schemas/BrakeInput'
          - type: 'null'
          description: Allow the same purchase at most `count` times in the window.
        denial_brake:
          anyOf:
          - $ref: '#/components/schemas/BrakeInput'
          - type: 'null'
          description: Freeze the credential at `count` denials in the window.
        approval_above:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Approval Above
          description: A purchase above this needs an owner's approval.
        approval_above_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Approval Above Minor
          description: The same in minor units.
        daily_model_cost_max:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Daily Model Cost Max
          description: The most that a day's model calls may cost, in US dollars, over all the credential's
            supervised runs.
        approval_ttl_s:
          anyOf:
          - type: integer
            maximum: 604800.0
            minimum: 60.0
          - type: 'null'
          title: Approval Ttl S
          description: How long a request waits, and then how long its answer holds; an hour if not set.
      additionalProperties: false
      type: object
      required:
      - currency
      - allowed_domains
      title: PolicyInput
      description: A whole policy. It needs a currency, both caps and the allowed domains.
      examples:
      - allowed_domains:
        - api.example.com
        currency: USD
        daily_max_minor: 500
        per_tx_max_minor: 100
    PolicyVersion:
      properties:
        version:
          type: integer
          title: Version
        created_at:
          type: string
          format: date-time
          title: Created At
        created_by:
          type: string
          title: Created By
          description: The id of the key that set it.
        credential_id:
          type: string
          title: Credential Id
        policy:
          $ref: '#/components/schemas/Policy'
      type: object
      required:
      - version
      - created_at
      - created_by
      - credential_id
      - policy
      title: PolicyVersion
    PublicKey:
      properties:
        kty:
          type: string
          const: OKP
          title: Kty
        crv:
          type: string
          const: Ed25519
          title: Crv
        x:
          type: string
          title: X
        kid:
          type: string
          title: Kid
          description: The RFC 7638 thumbprint.
        alg:
          type: string
          const: EdDSA
          title: Alg
        use:
          type: string
          const: sig
          title: Use
        handover:
          anyOf:
          - type: string
          - type: 'null'
          title: Handover
          description: A JWS in which the key before this one names it as its successor.
      type: object
      required:
      - kty
      - crv
      - x
      - kid
      - alg
      - use
      title: PublicKey
    Reason:
      properties:
        code:
          type: string
          title: Code
          description: Stable, for programs.
        message:
          type: string
          title: Message
          description: For people and models. Its wording may change.
      type: object
      required:
      - code
      - message
      title: Reason
    Release:
      properties:
        receipt_id:
          type: string
          title: Receipt Id
        amount:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Amount
          examples:
          - '1.00'
        currency:
          type: string
          title: Currency
        changed:
          type: boolean
          title: Changed
          description: False if it was released already, and nothing was written.
      type: object
      required:
      - receipt_id
      - amount
      - currency
      - changed
      title: Release
    ReleaseInput:
      properties:
        amount:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Amount
          description: How much to give back, in major units. By default, all of it.
      additionalProperties: false
      type: object
      title: ReleaseInput
    Run:
      properties:
        run_id:
          type: string
          title: Run Id
        label:
          type: string
          title: Label
        credential_id:
          type: string
          title: Credential Id
        credential_name:
          type: string
          title: Credential Name
        remote_control:
          type: boolean
          title: Remote Control
        status:
          anyOf:
          - type: string
            enum:
            - running
            - paused
            - stopping
            - silent
          - type: string
            enum:
            - completed
            - failed
            - canceled
          title: Status
          description: '`silent`: it has not reported for a minute.'
        started_at:
          type: string
          format: date-time
          title: Started At
        seen_at:
          type: string
          format: date-time
          title: Seen At
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ended At
        runtime_s:
          type: integer
          title: Runtime S
        usual_runtime_s:
          anyOf:
          - items:
              type: integer
            type: array
          - type: 'null'
          title: Usual Runtime S
          description: The least and most of the last 20 completed runs with this label, from 5 on.
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
          title: Exit Code
        code:
          anyOf:
          - type: string
          - type: 'null'
          title: Code
          description: The limit that it met, or why it was stopped.
        stopped_by:
          anyOf:
          - type: string
          - type: 'null'
          title: Stopped By
          description: The id of the key that stopped it, or `gate`.
        stopped_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Stopped At
        model_calls:
          type: integer
          title: Model Calls
        input_tokens:
          type: integer
          title: Input Tokens
        output_tokens:
          type: integer
          title: Output Tokens
        cost_usd:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Cost Usd
          description: Null if nothing was priced.
        calls_per_minute:
          type: integer
          title: Calls Per Minute
          description: At its peak.
        cost_usd_per_minute:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Cost Usd Per Minute
          examples:
          - '1.00'
        repeats:
          type: integer
          title: Repeats
        signals:
          items:
            type: string
            enum:
            - long_runtime
            - call_rate
            - cost_rate
            - repeated_tool_call
          type: array
          title: Signals
          description: Each way in which it has looked unusual.
      type: object
      required:
      - run_id
      - label
      - credential_id
      - credential_name
      - remote_control
      - status
      - started_at
      - seen_at
      - ended_at
      - runtime_s
      - usual_runtime_s
      - exit_code
      - code
      - stopped_by
      - stopped_at
      - model_calls
      - input_tokens
      - output_tokens
      - cost_usd
      - calls_per_minute
      - cost_usd_per_minute
      - repeats
      - signals
      title: Run
    RunInput:
      properties:
        label:
          type: string
          maxLength: 100
          pattern: ^[^\x00-\x1f\x7f-\x9f]+$
          title: Label
          description: Runs with one label are compared with each other.
        remote_control:
          type: boolean
          title: Remote Control
          description: Whether an owner may pause and stop it. A freeze always ends it.
          default: false
      additionalProperties: false
      type: object
      required:
      - label
      title: RunInput
    RunReport:
      properties:
        usage:
          anyOf:
          - $ref: '#/components/schemas/RunUsage'
          - type: 'null'
        tripped:
          anyOf:
          - type: string
            pattern: ^[a-z][a-z0-9_]{0,63}$
          - type: 'null'
          title: Tripped
          description: The limit that it has met, such as `guard_max_runtime`.
        ended:
          anyOf:
          - type: string
            enum:
            - completed
            - failed
            - canceled
          - type: 'null'
          title: Ended
        exit_code:
          anyOf:
          - type: integer
            exclusiveMaximum: 4294967296.0
            minimum: -2147483648.0
          - type: 'null'
          title: Exit Code
      additionalProperties: false
      type: object
      title: RunReport
      description: The run's own word, which is kept beside the ledger.
    RunUsage:
      properties:
        model_calls:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Model Calls
          default: 0
        input_tokens:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Input Tokens
          default: 0
        output_tokens:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Output Tokens
          default: 0
        cost_usd:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Cost Usd
          description: Null if nothing was priced.
        calls_last_minute:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Calls Last Minute
          default: 0
        cost_usd_last_minute:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Cost Usd Last Minute
        repeats:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Repeats
          description: The most identical tool calls in a row.
          default: 0
      additionalProperties: false
      type: object
      title: RunUsage
      description: Totals since the run began.
    Settlement:
      properties:
        receipt_id:
          type: string
          title: Receipt Id
        success:
          type: boolean
          title: Success
        transaction:
          anyOf:
          - type: string
          - type: 'null'
          title: Transaction
        error_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Error Reason
        reported_at:
          type: string
          format: date-time
          title: Reported At
      type: object
      required:
      - receipt_id
      - success
      - transaction
      - error_reason
      - reported_at
      title: Settlement
      description: The seller's word, which the gate cannot check. A failure may still mean paid.
    SettlementInput:
      properties:
        receipt_id:
          type: string
          maxLength: 64
          title: Receipt Id
        success:
          type: boolean
          title: Success
        transaction:
          anyOf:
          - type: string
            pattern: ^[!-~]{1,128}$
          - type: 'null'
          title: Transaction
          description: The transaction's hash.
        error_reason:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Error Reason
          description: It stays out of the ledger.
      additionalProperties: false
      type: object
      required:
      - receipt_id
      - success
      title: SettlementInput
      description: What the seller said became of a payment. It never gives budget back.
    SpendCheck:
      properties:
        dry_run:
          type: boolean
          const: true
          title: Dry Run
        obstacles:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Obstacles
          description: Why it would be denied now, if it would.
        amount:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Amount
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        remaining:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Remaining
          description: What the tightest running cap would have left.
        retry_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Retry At
      type: object
      required:
      - dry_run
      - obstacles
      - amount
      - currency
      - remaining
      - retry_at
      title: SpendCheck
      description: A dry run. It is unsigned, counts nothing and is not permission to pay.
    SpendReply:
      properties:
        decision:
          type: string
          enum:
          - allow
          - deny
          title: Decision
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
          title: Reasons
          description: Every reason to deny; empty on an allow.
        receipt:
          type: string
          title: Receipt
          description: The signed ledger entry, a compact JWS. Only what it says is signed.
        receipt_id:
          type: string
          title: Receipt Id
        amount:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Amount
          description: Null where x402 terms cannot be valued.
        currency:
          anyOf:
          - type: string
          - type: 'null'
          title: Currency
        domain:
          type: string
          title: Domain
        policy_version:
          anyOf:
          - type: integer
          - type: 'null'
          title: Policy Version
        remaining:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Remaining
          description: What the tightest running cap has left after this decision; null without a policy.
        retry_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Retry At
          description: The earliest time that a denied request could pass; null if waiting will not help.
        expires_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Expires At
          description: An allow covers one payment, made before this time.
        replayed:
          type: boolean
          title: Replayed
          description: Whether this repeats the answer to an earlier request with the same idempotency
            key.
        approval_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Approval Id
          description: The request for approval that this deny waits on, or that this allow used.
      type: object
      required:
      - decision
      - reasons
      - receipt
      - receipt_id
      - amount
      - currency
      - domain
      - policy_version
      - remaining
      - retry_at
      - expires_at
      - replayed
      title: SpendReply
    SpendRequest:
      properties:
        url:
          anyOf:
          - type: string
            maxLength: 8192
          - type: 'null'
          title: Url
          description: The address that is about to be paid. With `x402`, the one that answered 402.
        domain:
          anyOf:
          - type: string
            maxLength: 300
          - type: 'null'
          title: Domain
          description: A host or `host:port`, reached over https.
        amount:
          anyOf:
          - type: string
            pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)$
          - type: number
            maximum: 1000000000000.0
            minimum: 0.0
          - type: 'null'
          title: Amount
          description: The price in major units (dollars). Anything finer than a millionth rounds up.
        amount_minor:
          anyOf:
          - type: integer
            minimum: 0.0
          - type: 'null'
          title: Amount Minor
          description: The price in minor units (cents).
        currency:
          anyOf:
          - type: string
            maxLength: 16
            examples:
            - USD
          - type: 'null'
          title: Currency
        x402:
          anyOf:
          - $ref: '#/components/schemas/X402Offer'
          - type: 'null'
        memo:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Memo
          description: A note for the owner. It stays out of the ledger.
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          title: Idempotency Key
          description: Makes a retry of this one payment count once. Never reuse it for another payment.
      additionalProperties: false
      type: object
      title: SpendRequest
      description: One purchase. Give `url` or `domain` with an amount and a currency, or `url` with `x402`.
      examples:
      - amount: '1.00'
        currency: USD
        url: https://api.example.com/search
    Stop:
      properties:
        at:
          type: string
          format: date-time
          title: At
        by:
          type: string
          title: By
          description: The id of the key that made it.
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Null to auditors.
        rule:
          anyOf:
          - type: string
          - type: 'null'
          title: Rule
          description: The rule by which the gate itself made it, if it did.
        seq:
          type: integer
          title: Seq
      type: object
      required:
      - at
      - by
      - reason
      - rule
      - seq
      title: Stop
      description: The freeze or revocation that is in force.
    StopInput:
      properties:
        reason:
          anyOf:
          - type: string
            maxLength: 1000
          - type: 'null'
          title: Reason
          description: A note for the owner. It stays out of the ledger.
          examples:
          - The agent is looping.
      additionalProperties: false
      type: object
      title: StopInput
    StopReply:
      properties:
        state:
          type: string
          enum:
          - active
          - frozen
          - revoked
          title: State
          description: The state now. A credential is frozen while its account is.
        changed:
          type: boolean
          title: Changed
          description: False if it was so already, and nothing was written.
        credential_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Credential Id
        collectable:
          anyOf:
          - additionalProperties:
              type: string
              pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
              examples:
              - '1.00'
            type: object
          - type: 'null'
          title: Collectable
          description: 'After a stop, by currency: what was allowed before it and could still be collected.
            Null if adding it up would have delayed this reply; `GET /v1/collectable` has it.'
        ignored:
          items:
            type: string
          type: array
          title: Ignored
          description: What a stop's request held that could not be used. It stopped all the same.
          default: []
      type: object
      required:
      - state
      - changed
      title: StopReply
    Tally:
      properties:
        decisions:
          type: integer
          title: Decisions
        amounts:
          additionalProperties:
            type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          type: object
          title: Amounts
          description: By currency.
      type: object
      required:
      - decisions
      - amounts
      title: Tally
    Terms:
      properties:
        version:
          type: integer
          title: Version
        scheme:
          anyOf:
          - type: string
          - type: 'null'
          title: Scheme
        network:
          anyOf:
          - type: string
          - type: 'null'
          title: Network
        asset:
          anyOf:
          - type: string
          - type: 'null'
          title: Asset
        atomic_amount:
          anyOf:
          - type: string
          - type: 'null'
          title: Atomic Amount
        pay_to:
          anyOf:
          - type: string
          - type: 'null'
          title: Pay To
        valid_for_s:
          anyOf:
          - type: integer
          - type: 'null'
          title: Valid For S
      type: object
      required:
      - version
      - scheme
      - network
      - asset
      - atomic_amount
      - pay_to
      - valid_for_s
      title: Terms
      description: What decides the signature, as the seller wrote it. A malformed field is None.
    Usage:
      properties:
        label:
          type: string
          title: Label
          examples:
          - daily cap
        currency:
          type: string
          title: Currency
        spent:
          type: string
          pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
          title: Spent
          examples:
          - '1.00'
        max:
          anyOf:
          - type: string
            pattern: ^[0-9]{1,80}(\.[0-9]{1,6})?$
            examples:
            - '1.00'
          - type: 'null'
          title: Max
        count:
          type: integer
          title: Count
        max_count:
          anyOf:
          - type: integer
          - type: 'null'
          title: Max Count
      type: object
      required:
      - label
      - currency
      - spent
      - max
      - count
      - max_count
      title: Usage
      description: How much of one running limit is used.
    X402Offer:
      properties:
        version:
          type: integer
          maximum: 2.0
          minimum: 1.0
          title: Version
          description: The challenge's `x402Version`.
        requirements:
          additionalProperties: true
          type: object
          title: Requirements
          description: The one entry of the challenge's `accepts` that is about to be signed, unchanged.
      additionalProperties: false
      type: object
      required:
      - version
      - requirements
      title: X402Offer
    Fault:
      properties:
        field:
          examples:
          - amount
          title: Field
          type: string
        message:
          examples:
          - must be more than zero
          title: Message
          type: string
      required:
      - field
      - message
      title: Fault
      type: object
    Problem:
      properties:
        type:
          examples:
          - urn:spendgate:problem:invalid_request
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          description: What went wrong and how to mend it.
          title: Detail
          type: string
        code:
          description: 'Stable, for programs: the last part of `type`.'
          title: Code
          type: string
        errors:
          default: []
          description: The fields at fault, if any.
          items:
            $ref: '#/components/schemas/Fault'
          title: Errors
          type: array
      required:
      - type
      - title
      - status
      - detail
      - code
      title: Problem
      type: object
  securitySchemes:
    key:
      type: http
      scheme: bearer
