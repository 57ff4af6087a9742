CREATE TABLE openings (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    title          text NOT NULL,
    department     text,
    headcount      integer NOT NULL,
    hired          integer NOT NULL,
    status         text NOT NULL,
    search_text    text NOT NULL,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT ix_openings_tenant UNIQUE (tenant_id, id),
    CONSTRAINT ck_openings_status CHECK (status = ANY ('{Draft,Open,OnHold,Filled,Cancelled}')),
    CONSTRAINT ck_openings_no_more_hires_than_seats CHECK (hired BETWEEN 0 AND headcount)
);

CREATE TABLE candidates (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    first_name     text NOT NULL,
    last_name      text,
    email          text NOT NULL,
    phone          text,
    email_key      text COLLATE "C" NOT NULL,
    search_text    text NOT NULL,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT ix_candidates_tenant UNIQUE (tenant_id, id)
);

CREATE UNIQUE INDEX uq_candidates__email ON candidates (email_key, tenant_id);

CREATE TABLE applications (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    opening_id     uuid NOT NULL,
    candidate_id   uuid NOT NULL,
    status         text NOT NULL,
    interviews     jsonb NOT NULL,
    offer          jsonb,
    reason         text,
    employee_id    uuid,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT fk_applications_opening FOREIGN KEY (tenant_id, opening_id) REFERENCES openings (tenant_id, id),
    CONSTRAINT fk_applications_candidate FOREIGN KEY (tenant_id, candidate_id) REFERENCES candidates (tenant_id, id),
    CONSTRAINT ck_applications_status
        CHECK (status = ANY ('{Applied,Screening,Interviewing,Offered,OfferAccepted,Hired,Rejected,Withdrawn}'))
);

CREATE UNIQUE INDEX uq_applications__application ON applications (opening_id, candidate_id)
    WHERE status NOT IN ('Hired', 'Rejected', 'Withdrawn');
CREATE INDEX ix_applications_tenant ON applications (tenant_id, id);
CREATE INDEX ix_applications_status ON applications (status, tenant_id, id);
CREATE INDEX ix_applications_opening ON applications (opening_id, id);
CREATE INDEX ix_applications_candidate ON applications (candidate_id, id);
