-- What this service knows of an employee, from their events alone. The id is the employee's.
CREATE TABLE holders (
    id                   uuid PRIMARY KEY,
    tenant_id            bigint NOT NULL,
    version              bigint NOT NULL,
    employee_version     bigint NOT NULL,
    employment           integer NOT NULL,
    is_terminated        boolean NOT NULL,
    last_day             date,
    kit_employment       integer NOT NULL,
    recovered_employment integer NOT NULL,
    number_key           text COLLATE "C" NOT NULL,
    email_key            text COLLATE "C",
    name_key             text COLLATE "C" NOT NULL,
    employee_number      text NOT NULL,
    created_at_utc       timestamptz NOT NULL,
    updated_at_utc       timestamptz NOT NULL,
    CONSTRAINT ix_holders_tenant UNIQUE (id, tenant_id)
);

CREATE INDEX ix_holders_number ON holders (number_key);
CREATE INDEX ix_holders_email ON holders (email_key);
CREATE INDEX ix_holders_name ON holders (name_key);

CREATE TABLE assets (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    tag            text NOT NULL,
    name           text NOT NULL,
    category       text NOT NULL,
    serial         text,
    purchase_date  date,
    status         text NOT NULL,
    holder_id      uuid,
    due_on         date,
    agreed_due_on  date,
    lost_by_id     uuid,
    tag_key        text COLLATE "C" NOT NULL,
    category_key   text COLLATE "C" NOT NULL,
    search_text    text NOT NULL,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT fk_assets_holder FOREIGN KEY (holder_id, tenant_id) REFERENCES holders (id, tenant_id),
    CONSTRAINT ck_assets_status CHECK (status = ANY ('{Available,Assigned,Lost,Damaged,Retired}')),
    CONSTRAINT ck_assets_assigned_means_held CHECK ((status = 'Assigned') = (holder_id IS NOT NULL)),
    CONSTRAINT ck_assets_only_lost_has_a_loser CHECK (status = 'Lost' OR lost_by_id IS NULL)
);

CREATE UNIQUE INDEX uq_assets__tag ON assets (tag_key, tenant_id);
CREATE INDEX ix_assets_tenant ON assets (tenant_id, id);
CREATE INDEX ix_assets_status ON assets (status, tenant_id, id);
CREATE INDEX ix_assets_category ON assets (category_key, tenant_id, id);
CREATE INDEX ix_assets_holder ON assets (holder_id, id) WHERE holder_id IS NOT NULL;
CREATE INDEX ix_assets_lost_by ON assets (lost_by_id) WHERE lost_by_id IS NOT NULL;
CREATE INDEX ix_assets_due ON assets (due_on) WHERE due_on IS NOT NULL;

CREATE TABLE asset_requests (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL,
    version        bigint NOT NULL,
    employee_id    uuid NOT NULL,
    category       text NOT NULL,
    note           text,
    status         text NOT NULL,
    asset_id       uuid,
    reason         text,
    search_text    text NOT NULL,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL,
    CONSTRAINT fk_asset_requests_holder FOREIGN KEY (employee_id, tenant_id) REFERENCES holders (id, tenant_id),
    CONSTRAINT ck_asset_requests_status CHECK (status = ANY ('{Pending,Fulfilled,Rejected}')),
    CONSTRAINT ck_asset_requests_fulfilled_has_an_asset CHECK ((status = 'Fulfilled') = (asset_id IS NOT NULL))
);

CREATE INDEX ix_asset_requests_tenant ON asset_requests (tenant_id, id);
CREATE INDEX ix_asset_requests_status ON asset_requests (status, tenant_id, id);
CREATE INDEX ix_asset_requests_employee ON asset_requests (employee_id, id);

CREATE TABLE starter_kits (
    id             uuid PRIMARY KEY,
    tenant_id      bigint NOT NULL UNIQUE,
    version        bigint NOT NULL,
    categories     text[] NOT NULL,
    created_at_utc timestamptz NOT NULL,
    updated_at_utc timestamptz NOT NULL
);
